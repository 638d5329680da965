syslog_ng:
  config: raises
  config_test: &code {fails: {at: retcode, is: nonzero}}
  modules: *code
  reload: raises
  set_binary_path: raises
  set_config_file: raises
  start: raises
  stats: *code
  stop: raises
  version: *code
  write_config: raises
  write_version: {kind: raises, doubt: it passes though the file could not be written}
