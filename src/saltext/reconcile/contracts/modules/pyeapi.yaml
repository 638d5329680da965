arista_pyeapi:
  call: raises
  get_config: raises
  get_connection: raises
  run_commands: raises
  section: raises
