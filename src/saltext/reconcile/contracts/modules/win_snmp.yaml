win_snmp:
  get_auth_traps_enabled: question
  set_agent_settings: &act {fails: false}
  set_auth_traps_enabled: *act
  set_community_names: *act
