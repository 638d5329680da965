pyenv:
  default: &absent {doubt: It also returns True when pyenv is not installed.}
  do: {fails: false, tried: true}
  do_with_python: {fails: false}
  install: {fails: false, tried: true}
  install_python: {fails: false, reason: pyenv did not install that Python.}
  list: question
  rehash: *absent
  uninstall_python: *absent
  update: {fails: false, reason: pyenv is not installed or was not updated.}
  versions: question
