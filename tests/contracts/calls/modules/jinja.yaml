jinja:
  import_json: [{passes: [a.json], files: {a.json: '{"error": "data"}'}, config: {file_roots: {base: ['{dir}']}}}, {raises: [nosuch.json]}]
  import_yaml: [{passes: [a.yaml], files: {a.yaml: 'error: data'}, config: {file_roots: {base: ['{dir}']}}}, {raises: [nosuch.yaml]}]
  load_map:
    - leaks: [map.jinja, map]
      files: {map.jinja: "{% set map = {'tuned': salt['cmd.retcode']('test -e {dir}/gone') == 0} %}"}
      config: {file_roots: {base: ['{dir}']}}
    - {raises: [nosuch.jinja, map]}
