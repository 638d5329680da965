junos:
  cli: &out {fails: {has: message, query: 'out == `false`'}}
  commit: *out
  commit_check: *out
  diff: *out
  dir_copy: {doubt: It does not look at the result of each copy.}
  facts: *out
  facts_refresh: *out
  file_compare: raises
  file_copy: *out
  fsentry_exists: question
  get_table: *out
  install_config: *out
  install_os: *out
  load: *out
  lock: *out
  ping: *out
  rollback: *out
  routing_engine: raises
  rpc: *out
  rpc_file_list: {fails: false, reason: The proxy is not connected to the device.}
  set_hostname: *out
  shutdown: {fails: {has: message, query: 'out == `false`', except: {at: message, equals: Nothing to be done.}}}
  unlock: *out
  zeroize: *out
