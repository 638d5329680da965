state:
  show_lowstate:
    - {passes: [], files: {top.sls: "base: {'*': [a]}", a.sls: 'a: test.fail_without_changes'}, config: {file_roots: {base: ['{dir}']}}}
    - {fails: [], files: {top.sls: "base: {'*': [a]}", a.sls: '{{ nosuch.x }}'}, config: {file_roots: {base: ['{dir}']}}}
  check_request: [{passes: []}]
  clear_request: [{passes: [nosuch]}]
  enable: [{passes: [nosuch]}]
  id_exists: [{passes: [b, a], files: &sls {a.sls: 'a: test.nop'}, config: &roots {file_roots: {base: ['{dir}']}}}]
  low:
    - {leaks: [&low {state: test, fun: nop, name: a, __id__: a}], salt: [3008]}
    - {passes: [*low], salt: [3006, 3007]}
    - {raises: [{state: test, fun: fail_without_changes, name: a, __id__: a}]}
  run_request: [{fails: [nosuch]}]
  show_low_sls: [{passes: [a], files: *sls, config: *roots}, {raises: [nosuch]}]
  show_sls: [{passes: [a], files: *sls, config: *roots}, {raises: [nosuch]}]
  show_top: [{passes: []}]
  sls_exists: [{passes: [a], files: *sls, config: *roots}, {raises: [nosuch]}]
