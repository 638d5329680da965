keyboard:
  get_sys: raises
  get_x: raises
