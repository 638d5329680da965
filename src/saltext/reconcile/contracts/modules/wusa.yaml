win_wusa:
  install: raises
  is_installed: question
  uninstall: raises
