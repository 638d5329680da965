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
  run_request: [{passes: [], before: [[state.request, fine]], live: true}, {fails: [nosuch]}]
  show_low_sls: [{passes: [a], files: *sls, config: *roots}, {raises: [nosuch]}]
  show_sls: [{passes: [a], files: *sls, config: *roots}, {raises: [nosuch]}]
  show_top: [{passes: []}]
  sls_exists: [{passes: [a], files: *sls, config: *roots}, {raises: [nosuch]}]
  apply: [{passes: [fine]}]
  disable: [{passes: [nosuch]}]
  graph: [{passes: [fine], salt: [3008]}]
  graph_highstate: [{passes: [], salt: [3008]}]
  high: [{passes: [{a: {test: [nop]}}]}]
  highstate: [{passes: []}]
  orchestrate: [{passes: [fine]}]
  show_highstate: [{passes: []}]
  show_state_usage: [{passes: []}]
  show_states: [{passes: []}]
  single: [{passes: [test.nop, a]}]
  sls: [{passes: [fine]}]
  sls_id: [{passes: [fine, fine]}]
  template: [{passes: ['{dir}/a.sls'], files: {a.sls: 'a: test.nop', top.sls: 'base: {''*'': [a]}'}}]
  template_str: [{passes: ['a: test.nop']}]
  test: [{passes: [fine]}]
  top: [{passes: [top.sls]}]
  request: [{passes: [fine], live: true}]
