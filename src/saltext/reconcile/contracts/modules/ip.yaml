debian_ip:
  apply_network_settings: &applied {fails: false, ok: true, reason: 'The network was not restarted, or the host name was not set.'}
  build_bond: &built {fails: {equals: ''}, ok: list, reason: 'The settings were not written, or could not be read back.'}
  build_interface: *built
  build_network_settings: *built
  build_routes: *built
  get_bond: question
  get_interface: question
  get_network_settings: question
  get_routes: question
linux_ip:
  get_interface: question
netplan_ip:
  apply_network_settings: &raises {kind: raises, ok: true}
  build_interface: &lines {kind: raises, ok: list}
  build_network_settings: *lines
  build_routes: *lines
  netplan_active: question
nm_ip:
  apply_network_settings: *raises
  build_interface: *lines
  build_network_settings: *lines
  build_routes: *lines
  nm_managed: question
  up: raises
rh_ip:
  apply_network_settings: *applied
  build_interface: *built
  build_network_settings: *built
  build_routes: *built
  get_interface: question
  get_network_settings: question
  get_routes: question
win_ip:
  get_all_interfaces: question
  get_interface: question
  is_disabled: question
  is_enabled: question
  set_static_dns: raises
