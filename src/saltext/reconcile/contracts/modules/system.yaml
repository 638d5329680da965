system:
  get_computer_desc: question
  halt: &command {kind: raises, ok: [text, empty]}
  has_settable_hwclock: question
  init: {kind: raises, ok: {is: [text, empty], except: &windows {starts: Not implemented on Windows}}}
  poweroff: *command
  reboot: *command
  set_computer_desc: &act {fails: false}
  set_computer_name: *act
  set_reboot_required_witnessed: {doubt: 'it returns False whenever its folder exists, as it does after an earlier call', ok: [true, false]}
  set_system_date: {fails: false}
  set_system_date_time: *act
  set_system_time: {fails: false, reason: 'The time is not in a format that Salt reads, or the clock was not set.'}
  shutdown: *command
mac_system:
  get_boot_arch: question
  get_disable_keyboard_on_lock: question
  get_remote_events: question
  get_remote_login: question
  halt: &power {fails: false, ok: true}
  restart: *power
  set_boot_arch: *act
  set_computer_name: *act
  set_disable_keyboard_on_lock: *act
  set_remote_events: *act
  set_remote_login: *act
  set_restart_delay: *act
  set_startup_disk: *act
  set_subnet_name: *act
  shutdown: *power
  sleep: *power
solaris_system:
  halt: *command
  init: {same_as: system.init}
  poweroff: *command
  reboot: *command
  shutdown: *command
win_system:
  get_computer_desc: question
  get_computer_description: question
  get_computer_name: question
  get_hostname: raises
  get_pending_component_servicing: question
  get_pending_computer_name: question
  get_pending_domain_join: question
  get_pending_file_rename: question
  get_pending_reboot: question
  get_pending_reboot_details: question
  get_pending_servermanager: question
  get_pending_update: question
  get_pending_windows_update: question
  get_reboot_required_witnessed: question
  get_system_info: raises
  halt: *power
  init: {fails: *windows, ok: none}
  join_domain: {fails: [&must {starts: 'Must specify '}], doubt: &restart Restart is False both when none was asked for and when it failed}
  lock: {fails: {equals: 0}, reason: The workstation was not locked.}
  poweroff: *power
  reboot:
    args: [timeout, in_seconds, wait_for_reboot, only_on_pending_reboot]
    fails: &unless_pending {is: false, unless: only_on_pending_reboot}
    ok: [true, false]
  set_computer_desc: *act
  set_computer_description: *act
  set_computer_name: *act
  set_domain_workgroup: *act
  set_hostname: {fails: {at: 0, is: nonzero}, reason: Windows did not rename the computer.}
  set_reboot_required_witnessed: *power
  set_system_date: *act
  set_system_date_time: *act
  set_system_time: *act
  shutdown:
    args: [message, timeout, force_close, reboot, in_seconds, only_on_pending_reboot]
    fails: *unless_pending
    ok: [true, false]
  shutdown_abort: {doubt: it returns False too when no shutdown was pending}
  shutdown_hard: *act
  start_time_service: *act
  stop_time_service: *act
  unjoin_domain: {fails: [false, *must], doubt: *restart}
