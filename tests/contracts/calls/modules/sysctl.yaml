linux_sysctl:
  get: [{passes: [kernel.ostype], needs: sysctl}, {raises: [no.such], needs: sysctl}]
  show: [{passes: ['{dir}/a.conf'], files: {a.conf: a.b = 1}}, {passes: ['{dir}/gone']}, {fails: ['{dir}']}]
