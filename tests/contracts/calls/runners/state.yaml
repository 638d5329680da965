state:
  orchestrate_show_sls:
    - {passes: [a], config: {file_roots: {base: ['{dir}']}}, files: {a.sls: 'a: test.nop'}}
    - {fails: [nosuch]}
  orch: [{passes: [fine], live: true}]
  orch_show_sls: [{passes: [fine], live: true}]
  orchestrate: [{passes: [fine], live: true}]
  orchestrate_high: [{passes: [{a: {test: [nop]}}], live: true}]
  orchestrate_single: [{passes: [test.nop, a], live: true}]
  sls: [{passes: [fine], live: true}]
  graph: [{passes: [fine, web1], live: true, salt: [3008]}]
  graph_highstate: [{passes: [web1], live: true, salt: [3008]}]
