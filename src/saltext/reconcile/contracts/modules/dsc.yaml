win_dsc:
  apply_config: &applied {fails: false, reason: The configuration was not applied.}
  compile_config: raises
  run_config: *applied
  set_lcm_config: *applied
