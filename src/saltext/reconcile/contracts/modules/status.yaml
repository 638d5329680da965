status:
  all_status: question
  cpuinfo: {<<: &system {fails: {equals: This method is unsupported on the current operating system!}, ok: [dict, list, number]}, tried: true}
  cpustats: {<<: *system, tried: true}
  custom: {kind: question, tried: true}
  diskstats: {<<: *system, tried: true}
  diskusage: {kind: question, tried: true}
  loadavg: {kind: raises, tried: true}
  master: {kind: question, tried: true}
  meminfo: {<<: *system, tried: true}
  netdev: {<<: *system, tried: true}
  netstats: {<<: *system, tried: true}
  nproc: {<<: *system, tried: true}
  pid: {kind: question, tried: true}
  ping_master: {kind: question, tried: true}
  procs: {kind: raises, tried: true}
  proxy_reconnect: {doubt: it returns False for a proxy that has no connection to keep alive, tried: true}
  uptime: {kind: raises, tried: true}
  version: {fails: {equals: This method is unsupported on the current operating system!}, tried: true}
  vmstats: {<<: *system, tried: true}
  w: *system
win_status:
  cpustats: &raises {kind: raises, ok: dict}
  master: question
  meminfo: *raises
  vmstats: *raises
