ps:
  disk_io_counters: [{passes: [absent0]}]
  network_io_counters: [{passes: [lo]}, {passes: [absent0]}]
  num_cpus: [{passes: []}]
  ss: [{passes: [absent]}]
  total_physical_memory: [{passes: []}]
  psaux: [{passes: [python], live: true}]
  top: [{passes: [1, 0], live: true}]
