chocolatey:
  bootstrap: raises
  chocolatey_version: raises
  # Salt raises for every exit code but these, which say that the package is installed and wants a reboot.
  install: &installed {kind: raises, lookup: text, codes: [1641, 3010]}
  install_cygwin: *installed
  install_gem: *installed
  install_missing: *installed
  install_python: *installed
  install_webpi: *installed
  install_windowsfeatures: *installed
  list: &found {kind: question, lookup: dict, codes: 2}  # No package matched.
  list_webpi: raises
  list_windowsfeatures: raises
  uninstall: {kind: raises, lookup: text, codes: [1605, 1614, 1641]}  # Salt also goes on after 1, which is an error.
  update: *installed
  upgrade: *installed
  version: *found
