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
  # A new loader, since Salt's state module keeps the options of the last one that loaded it.
  apply: [{passes: [fine], config: &own {id: states}}]
  disable: [{passes: [nosuch], config: *own}]
  graph: [{passes: [fine], salt: [3008], config: *own}]
  graph_highstate: [{passes: [], salt: [3008], config: *own}]
  high: [{passes: [{a: {test: [nop]}}], config: *own}]
  highstate: [{passes: [], config: *own}]
  orchestrate: [{passes: [fine], config: *own}]
  show_highstate: [{passes: [], config: *own}]
  show_state_usage: [{passes: [], config: *own}]
  show_states: [{passes: [], config: *own}]
  single: [{passes: [test.nop, a], config: *own}]
  sls: [{passes: [fine], config: *own}]
  sls_id: [{passes: [fine, fine], config: *own}]
  template: [{passes: ['{dir}/a.sls'], files: {a.sls: 'a: test.nop', top.sls: 'base: {''*'': [a]}'}, config: *own}]
  template_str: [{passes: ['a: test.nop'], config: *own}]
  test: [{passes: [fine], config: *own}]
  top: [{passes: [top.sls], config: *own}]
  request: [{passes: [fine], live: true}]
