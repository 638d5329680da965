napalm_snmp:
  config: raises
  remove_config: raises
  update_config: raises
