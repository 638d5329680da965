textfsm_mod:
  extract: raises
  index: raises
