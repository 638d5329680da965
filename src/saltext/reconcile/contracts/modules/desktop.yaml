mac_desktop:
  get_output_volume: raises
  lock: raises
  say: raises
  screensaver: raises
  set_output_volume: raises
