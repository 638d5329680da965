status:
  all_status: question
  cpuinfo: &system {fails: {equals: This method is unsupported on the current operating system!}, ok: [dict, list, number]}
  cpustats: *system
  custom: question
  diskstats: *system
  diskusage: question
  loadavg: raises
  master: question
  meminfo: *system
  netdev: *system
  netstats: *system
  nproc: *system
  pid: question
  ping_master: question
  procs: raises
  proxy_reconnect: {doubt: it returns False for a proxy that has no connection to keep alive}
  uptime: raises
  version: {fails: {equals: This method is unsupported on the current operating system!}}
  vmstats: *system
  w: *system
win_status:
  cpustats: &raises {kind: raises, ok: dict}
  master: question
  meminfo: *raises
  vmstats: *raises
