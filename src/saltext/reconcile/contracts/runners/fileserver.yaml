fileserver:
  clear_cache: &errors {fails: {has: errors}, tried: true}
  clear_file_list_cache: {doubt: it only logs a cache file that it could not remove, tried: true}
  clear_lock: *errors
  dir_list: {kind: question, tried: true}
  empty_dir_list: {kind: question, tried: true}
  envs: {kind: question, tried: true}
  file_list: {kind: question, tried: true}
  lock: *errors
  symlink_list: {kind: question, tried: true}
  update: {doubt: 'it returns True even when a remote could not be fetched, and only logs the error'}
