napalm_network:
  arp: raises
  blockreplace: raises
  cancel_commit: raises
  cli: raises
  commit: raises
  compare_config: raises
  config: raises
  config_changed: {kind: question, fails: {at: 1, is: text, except: {equals: Configuration was not changed on the device.}}}
  config_control: {fails: {at: 1, is: text, except: {equals: Configuration was not changed on the device.}}}
  confirm_commit: raises
  discard_config: raises
  environment: raises
  facts: raises
  interfaces: raises
  ipaddrs: raises
  lldp: raises
  load_config: raises
  load_template: raises
  mac: raises
  optics: raises
  patch: raises
  ping: raises
  replace_pattern: raises
  rollback: raises
  save_config: raises
  traceroute: raises
