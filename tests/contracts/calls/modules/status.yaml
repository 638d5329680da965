status:
  cpuinfo: &plain [{passes: []}]
  cpustats: *plain
  custom: *plain
  diskstats: *plain
  diskusage: [{passes: ['{dir}']}]
  loadavg: *plain
  master: *plain
  meminfo: *plain
  netdev: *plain
  netstats: *plain
  nproc: *plain
  ping_master: [{passes: ['']}]
  proxy_reconnect: [{passes: [nosuch]}]
  uptime: *plain
  version: *plain
  vmstats: *plain
  pid: [{passes: [nosuchprogram], live: true}]
  procs: [{passes: [], live: true}]
