fileserver:
  clear_cache: &errors {fails: {has: errors}}
  clear_file_list_cache: {doubt: it only logs a cache file that it could not remove}
  clear_lock: *errors
  dir_list: question
  empty_dir_list: question
  envs: question
  file_list: question
  lock: *errors
  symlink_list: question
  update: {doubt: 'it returns True even when a remote could not be fetched, and only logs the error'}
