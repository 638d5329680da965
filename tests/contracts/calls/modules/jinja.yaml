jinja:
  import_json: [{raises: [nosuch.json]}]
  import_yaml: [{raises: [nosuch.yaml]}]
  load_map:
    - leaks: [map.jinja, map]
      files: {map.jinja: "{% set map = {'tuned': salt['cmd.retcode']('test -e {dir}/gone') == 0} %}"}
      config: {file_roots: {base: ['{dir}']}}
    - {raises: [nosuch.jinja, map]}
