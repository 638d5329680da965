win_wua:
  # Text under Updates says that there was nothing to do.
  download: &updates {fails: {query: &failed "Success == `false` && type(Updates) != 'string'"}, reason: &why Windows Update reported a failure.}
  get: &acting {fails: {at: '*', query: *failed}, reason: *why}
  get_needs_reboot: question
  get_wu_settings: raises
  install: *updates
  list: *acting
  set_wu_settings: {fails: {at: Success, is: false}, reason: At least one setting was not saved.}
  uninstall: *updates
