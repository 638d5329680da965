cryptdev:
  set_crypttab: [{passes: [a, /dev/a], with: {config: '{dir}/tab'}, files: {tab: ''}}]
