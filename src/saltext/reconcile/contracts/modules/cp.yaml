cp:
  cache_dest: {kind: raises, tried: true}
  cache_dir:
    args: [path, saltenv, include_empty, include_pat, exclude_pat]
    rule: file-transfer
    fails:
      - &one {at: '*', is: [false, empty], reason: At least one file was not transferred.}
      - {equals: [], unless: [include_pat, exclude_pat, 'path=*[*]*', path=E@*], reason: &folder 'The folder was not found, or holds no files.'}
    tried: true
  cache_file: {fails: &nothing {equals: [false, ''], reason: &file The file was not transferred.}, rule: file-transfer, tried: true}
  cache_file_ssh: {fails: *nothing, tried: true}
  cache_files: {fails: *one, rule: file-transfer, tried: true}
  cache_local_file: {fails: *nothing, rule: file-transfer, tried: true}
  cache_master: {fails: *one, rule: file-transfer, tried: true}
  envs: {kind: question, tried: true}
  get_dir: {args: [path], fails: [*one, {equals: [], unless: ['path=*[*]*', path=E@*], reason: *folder}], rule: file-transfer, tried: true}
  get_file: {fails: *nothing, rule: file-transfer, tried: true}
  get_file_str: {fails: false, reason: *file, rule: file-transfer, tried: true}
  get_template: {fails: *nothing, rule: file-transfer, lookup: {matches: '\A(/|[A-Za-z]:[\\/])'}, tried: true}
  get_url: {fails: false, reason: *file, rule: file-transfer, tried: true}
  hash_file: {kind: question, tried: true}
  hash_file_ssh: question
  is_cached: {kind: question, tried: true}
  list_master: {kind: question, tried: true}
  list_master_dirs: {kind: question, tried: true}
  list_master_symlinks: {kind: question, tried: true}
  list_minion: {kind: question, tried: true}
  list_states: {kind: question, tried: true}
  push: {fails: false, reason: *file, rule: file-transfer, tried: true}
  push_dir: {fails: false, reason: *file, rule: file-transfer, tried: true}
  recv: {fails: [text, {at: '*', is: false}], reason: &write The minion could not write the file., rule: file-transfer, tried: true}
  recv_chunked: {fails: text, reason: *write, rule: file-transfer, tried: true}
  stat_file: {kind: question, tried: true}
