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
  update: {judged_by: failed-fetch, doubt: 'it passes over a remote that is locked, and backends other than gitfs only log their errors', tried: true}
