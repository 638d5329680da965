slsutil:
  dir_exists: [{passes: [nosuch]}]
  file_exists: [{passes: [nosuch]}]
  path_exists: [{passes: [nosuch]}]
  renderer:
    - {passes: ['{dir}/a.sls'], files: {a.sls: '{error: /var/log/app.err, status: Fail}'}}
    - {leaks: ['{dir}/a.sls'], files: {a.sls: "tuned: {{ salt['cmd.retcode']('false') == 0 }}"}}
  findup: [{passes: ['', a.sls], files: {a.sls: 'a: test.nop', top.sls: 'base: {''*'': [a]}'}, config: {file_roots: {base: ['{dir}']}}}]
