win_appx:
  install: raises
  list: question
  list_deprovisioned: question
  remove: {doubt: It returns True even if a package could not be removed.}
