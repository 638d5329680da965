hosts:
  # The path is in the working folder, which all the calls share.
  add_host: [{passes: [127.0.0.1, one], config: &file {hosts.file: tried.hosts}}]
  get_alias: [{passes: [nosuch], config: *file}]
  has_pair: [{passes: [127.0.0.1, nosuch], config: *file}]
  list_hosts: [{passes: [], config: *file}]
  set_comment:
    - {passes: [127.0.0.1, a], files: {hosts: 127.0.0.1 one}, config: {hosts.file: '{dir}/hosts'}}
    - {fails: [nosuch, a], config: *file}
  set_host: [{passes: [127.0.0.1, one], config: *file}]
