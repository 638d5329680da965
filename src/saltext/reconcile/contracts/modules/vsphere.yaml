# Most functions return an entry for each host.
vsphere:
  add_host_to_dvs: {fails: [{at: ['*', status], is: false}, {at: message, starts: Error retrieving hosts}], reason: At least one host was not added.}
  attach_tag: &none {doubt: 'it returns None whether or not it worked'}
  coredump_network_enable: &key {fails: {at: ['*', Error], is: any}, reason: &esxcli esxcli failed on at least one host.}
  create_tag: {fails: {at: Tag created, is: none}, reason: The tag was not created.}
  create_tag_category: {fails: {at: Category created, is: none}, reason: The category was not created.}
  delete_tag: *none
  delete_tag_category: *none
  enable_firewall_ruleset: &code {fails: {at: ['*', retcode], is: nonzero}, reason: *esxcli}
  esxcli_cmd: *key
  get_coredump_network_config: *key
  get_firewall_status: &success {fails: &denied {at: ['*', success], is: false}, reason: *esxcli}
  get_proxy_type: question
  get_service_policy: &error {fails: {at: '*', has: Error}}
  get_service_running: *error
  get_ssh_key: &status {fails: {at: status, is: false}, reason: 'The host refused the request, or could not be reached.'}
  get_syslog_config: *success
  get_vsan_eligible_disks: *error
  get_vsan_enabled: *error
  list_attached_tags: {fails: {at: Attached tags, is: none}, reason: The tags could not be listed.}
  list_disk_partitions: raises
  power_off_vm: raises
  power_on_vm: raises
  register_vm: raises
  reset_syslog_config: *success
  service_restart: *error
  service_start: *error
  service_stop: *error
  set_coredump_network_config: *success
  set_ntp_config: *error
  set_service_policy: *error
  set_syslog_config: {fails: [*denied, {at: ['*', '*', success], is: false}], reason: The setting was not applied on at least one host.}
  syslog_service_reload: *code
  test_vcenter_connection: question
  update_host_datetime: *error
  upload_ssh_key: *status
  vmotion_disable: *error
  vmotion_enable: *error
  vsan_add_disks: *error
  vsan_disable: *error
  vsan_enable: *error
