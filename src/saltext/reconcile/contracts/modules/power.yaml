mac_power:
  get_restart_freeze: question
  get_restart_power_failure: question
  get_sleep_on_power_button: question
  get_wake_on_modem: question
  get_wake_on_network: question
  set_computer_sleep: &setting {fails: false, reason: The setting did not change.}
  set_display_sleep: *setting
  set_harddisk_sleep: *setting
  set_restart_freeze: *setting
  set_restart_power_failure: *setting
  set_sleep: *setting
  set_sleep_on_power_button: *setting
  set_wake_on_modem: *setting
  set_wake_on_network: *setting
