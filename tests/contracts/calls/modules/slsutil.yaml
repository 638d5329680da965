slsutil:
  renderer: [{passes: ['{dir}/a.sls'], files: {a.sls: '{error: /var/log/app.err, status: Fail}'}}]
