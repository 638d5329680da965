win_powercfg:
  get_disk_timeout: raises
  get_hibernate_timeout: raises
  get_monitor_timeout: raises
  get_standby_timeout: raises
  set_disk_timeout: {fails: false}
  set_hibernate_timeout: {fails: false}
  set_monitor_timeout: {fails: false}
  set_standby_timeout: {fails: false}
