napalm_yang_mod:
  load_config: raises
