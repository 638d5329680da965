slsutil:
  dir_exists: [{passes: [nosuch]}]
  file_exists: [{passes: [nosuch]}]
  path_exists: [{passes: [nosuch]}]
  renderer: [{passes: ['{dir}/a.sls'], files: {a.sls: '{error: /var/log/app.err, status: Fail}'}}]
