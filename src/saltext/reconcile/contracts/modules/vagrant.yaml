vagrant:
  destroy: &act {fails: false}
  get_ssh_config: raises
  init: *act
  list_active_vms: question
  list_domains: question
  list_inactive_vms: question
  pause: *act
  reboot: *act
  shutdown: *act
  start: *act
  stop: *act
  vm_state: question
