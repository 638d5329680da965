ps:
  disk_io_counters: {kind: question, tried: true}
  kill_pid: {doubt: 'False means that there is no such process, which is what a kill is meant to achieve.'}
  lsof: {kind: question, lookup: {at: 1, is: empty}, codes: [1]}
  netstat: question
  network_io_counters: {kind: question, tried: true}
  num_cpus: {kind: question, tried: true}
  psaux: {kind: question, tried: true}
  ss: {kind: question, tried: true}
  top: {kind: question, tried: true}
  total_physical_memory: {kind: question, tried: true}
