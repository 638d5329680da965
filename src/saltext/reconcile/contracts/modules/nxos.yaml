nxos:
  add_config: &configures {fails: [&unreachable {matches: '^    Unable to send command to the NX-OS device\.$'}, {matches: '\ACOMMAND_LIST: .*\nCommandExecutionError\('}]}
  check_password: question
  check_role: question
  cmd: {doubt: 'False means an unknown function, or is the answer of the function that it ran.'}
  config: *configures
  delete_config: &sends {fails: *unreachable}
  get_user: *sends
  ping: question
  remove_user: *sends
  save_running_config: *configures
  sendline: {fails: [*unreachable, &bad_input {matches: '\A\s+INPUT ERROR: '}]}
  set_password: *configures
  set_role: *configures
  show: {fails: [*unreachable, *bad_input]}
  show_run: *sends
  show_ver: *sends
  unset_role: *sends
nxos_upgrade:
  check_upgrade_impact: {fails: [{starts: 'Input Error: '}, {has: error_data}]}
  upgrade: {fails: [{starts: 'Input Error: '}, {has: error_data}]}
