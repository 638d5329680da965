napalm_mod:
  alive: raises
  call: raises
  compliance_report: raises
  config_diff_text: question
  config_merge_diff: question
  config_tree: question
  junos_call: &junos {fails: {at: out, is: false}, reason: The Junos device reported a failure.}
  junos_cli: *junos
  junos_commit: *junos
  junos_copy_file: *junos
  junos_facts: raises
  junos_install_os: *junos
  junos_rpc: raises
  netmiko_fun: raises
  nxos_api_rpc: {doubt: It returns the device's replies as they came.}
  pyeapi_call: raises
  pyeapi_conn: raises
  pyeapi_run_commands: raises
  reconnect: {doubt: It reports success without checking that the connection opened.}
  rpc: {doubt: It returns the device's replies as they came.}
