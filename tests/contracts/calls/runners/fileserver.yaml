fileserver:
  clear_cache: &plain [{passes: []}]
  clear_file_list_cache: *plain
  clear_lock: *plain
  dir_list: &unknown [{passes: [nosuch]}]
  empty_dir_list: *unknown
  envs: *plain
  file_list: *unknown
  lock: *plain
  symlink_list: *unknown
  update: [{passes: []}]
