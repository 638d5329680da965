saltutil:
  find_job: [{passes: ['20200101000000000000']}]
  kill_job: [{passes: ['20200101000000000000']}]
  running: [{passes: []}]
