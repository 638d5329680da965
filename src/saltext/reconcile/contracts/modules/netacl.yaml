napalm_netacl:
  load_filter_config: raises
  load_policy_config: raises
  load_term_config: raises
