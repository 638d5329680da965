state:
  orchestrate_show_sls:
    - {passes: [a], config: {file_roots: {base: ['{dir}']}}, files: {a.sls: 'a: test.nop'}}
    - {fails: [nosuch]}
