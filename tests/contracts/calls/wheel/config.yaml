config:
  update_config: [{passes: [a, {b: c}], config: &folder {config_dir: '{dir}'}}, {fails: [no/such, {b: c}], config: *folder}]
