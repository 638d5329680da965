mac_softwareupdate:
  download: &act {fails: false}
  get_catalog: raises
  ignore: *act
  reset_catalog: *act
  reset_ignored: *act
  schedule_enable: *act
  schedule_enabled: question
  set_catalog: *act
  update: &restart {doubt: 'an update that waits for a restart is still listed, and so gives False too'}
  update_all: *restart
  update_available: question
