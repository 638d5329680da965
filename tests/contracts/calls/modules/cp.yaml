cp:
  cache_dest: [{passes: ['{url}/a']}]
  cache_dir:
    - {passes: ['{url}/d'], files: {d/a: x}}
    - {passes: ['{url}/d', base, false, '*.ini'], files: {d/a: x}}
    - {fails: ['{url}/gone']}
  cache_file: [{passes: ['{url}/a'], files: {a: x}}, {fails: ['{url}/gone']}]
  cache_file_ssh: [{passes: ['{url}/a'], files: {a: x}, salt: [3008]}, {fails: ['{url}/gone'], salt: [3008]}]
  cache_files: [{passes: [['{url}/a']], files: {a: x}}, {fails: [['{url}/a', '{url}/gone']], files: {a: x}}]
  cache_local_file: [{passes: ['{dir}/a'], files: {a: x}}, {fails: ['{dir}/gone']}]
  envs: [{passes: []}]
  get_dir: [{passes: ['{url}/d', '{dir}/to'], files: {d/a: x}}, {fails: ['{url}/gone', '{dir}/to']}]
  get_file: [{passes: ['{url}/a', '{dir}/b'], files: {a: x}}, {fails: ['{url}/gone', '{dir}/b']}]
  get_file_str: [{passes: ['{url}/a'], files: {a: ''}}, {fails: ['{url}/gone']}]
  get_template:
    - {leaks: ['{url}/a', '{dir}/b'], files: {a: "{{ salt['cmd.retcode']('test -e {dir}/gone') }}"}}
    - {raises: ['{url}/a', '{dir}/b'], files: {a: "{{ salt['cmd.retcode']('test -e {dir}/gone') }}{{ nosuch.x }}"}}
    - {fails: ['{url}/gone', '{dir}/b']}
  get_url: [{passes: ['{url}/a', '{dir}/b'], files: {a: x}}, {fails: ['{url}/gone', '{dir}/b']}]
  hash_file: [{passes: ['{url}/a'], files: {a: x}}, {passes: ['{url}/gone']}]
  is_cached: [{passes: ['{url}/gone']}]
  list_master: [{passes: [nosuch]}]
  list_master_dirs: [{passes: [nosuch]}]
  list_master_symlinks: [{passes: [nosuch]}]
  list_minion: [{passes: [nosuch]}]
  list_states: [{passes: [nosuch]}]
  recv: [{passes: [{a: x}, '{dir}']}, {fails: [{a: x}, '{dir}/gone/a']}]
  recv_chunked: [{passes: ['{dir}/d', null]}, {fails: ['{dir}/a', null], files: {a: x}}]
  stat_file: [{passes: ['{url}/gone']}]
  cache_master: [{passes: [], files: {a.sls: 'a: test.nop', top.sls: 'base: {''*'': [a]}'}, config: {file_roots: {base: ['{dir}']}}}]
  push: [{passes: ['{dir}/a'], files: {a: x}, live: true}]
  push_dir: [{passes: ['{dir}'], files: {a: x}, live: true}]
