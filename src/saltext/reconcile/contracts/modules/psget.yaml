win_psget:
  get_repository: raises
  install: {fails: false}
  register_repository: raises
  remove: {fails: false}
  update: {fails: false}
