pip:
  install: raises
  is_installed: question
  list_all_versions: {kind: question, lookup: list, codes: [1]}
  uninstall: raises
  upgrade: raises
  upgrade_available: question
