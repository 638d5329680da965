mac_pkgutil:
  forget: {fails: false}
  install: {fails: false, ok: true, reason: The package is not installed.}
  is_installed: question
pkgutil:
  available_version: question
  install: {ok: dict, doubt: &dropped It drops the exit code of pkgutil. A failure looks like nothing to change.}
  latest_version: question
  list_pkgs: question
  list_upgrades: question
  purge: {doubt: *dropped}
  refresh_db: {fails: false}
  remove: {doubt: *dropped}
  upgrade: {doubt: *dropped}
  upgrade_available: question
  version: question
