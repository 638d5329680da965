file:
  apply_template_on_contents:
    fails: {matches: '\ATraceback \(most recent call last\):\n  File ".*salt.utils.templates\.py"'}
    reason: The template engine raised an exception.
    doubt: A template's probe may set the retcode, but rendered text cannot be told from Salt's own errors.
    tried: true
  blockreplace: {kind: raises, tried: true}
  chattr: {fails: false, rule: error-value}
  check_file_meta: {kind: question, tried: true}
  check_hash: {kind: question, tried: true}
  check_managed: {fails: {query: "[0] == `false` && type([1]) == 'string'"}, reason: &source The source could not be fetched or rendered., rule: error-value, lookup: [dict, {at: 0, is: [true, none]}], tried: true}
  check_managed_changes: {same_as: check_managed, tried: true}
  check_perms: {fails: {at: 0, query: 'result == `false`'}, ok: list, reason: 'The owner, the mode or an attribute was not set.', tried: true}
  chgrp: {same_as: chown, tried: true}
  chown:
    fails: {matches: '\A(User does not exist|Group does not exist|File not found)$'}
    reason: The owner was not changed, because the user, the group or the file does not exist.
    rule: error-value
    tried: true
  comment: {kind: raises, tried: true}  # False says that no line was left to change.
  comment_line: {kind: raises, tried: true}
  contains: {kind: question, tried: true}
  contains_glob: {kind: question, tried: true}
  contains_regex: {kind: question, tried: true}
  copy: {kind: raises, tried: true}
  delete_backup: raises
  file_exists: {kind: question, tried: true}
  find: {fails: {starts: 'error: '}, reason: The search options are not valid., rule: error-value, tried: true}
  get_diff: {kind: raises, tried: true}
  get_gid: {kind: raises, tried: true}
  get_group: {kind: raises, tried: true}
  get_managed: {fails: {at: 2, is: text}, reason: *source, rule: error-value, lookup: {at: 2, is: empty}, tried: true}
  get_mode: {kind: raises, tried: true}
  get_selinux_context: {fails: {starts: No selinux context information is available}}
  get_sum: {fails: {equals: File not found}, reason: The file was not found., rule: error-value, tried: true}
  get_uid: {kind: raises, tried: true}
  get_user: {kind: raises, tried: true}
  gid_to_group: {kind: question, tried: true}
  grep: {kind: raises, tried: true}
  group_to_gid: {kind: question, tried: true}
  is_blkdev: {kind: question, tried: true}
  is_chrdev: {kind: question, tried: true}
  is_fifo: {kind: question, tried: true}
  is_hardlink: {kind: question, tried: true}
  is_link: {kind: question, tried: true}
  line: {kind: raises, tried: true}  # False says that nothing had to change.
  link: {kind: raises, tried: true}
  list_backup: {kind: question, tried: true}
  list_backups: {kind: question, tried: true}
  list_backups_dir: {kind: question, tried: true}
  lstat: {kind: question, tried: true}
  makedirs: {fails: {matches: '\AThe path .* already exists and is not a directory\z'}, reason: A file stands where the folder should be., rule: error-value, tried: true}
  makedirs_perms: {doubt: It returns the same if the folder was made but its owner could not be set., tried: true}
  manage_file: {kind: raises, tried: true}
  mkdir: {same_as: makedirs_perms, tried: true}
  mknod: {kind: raises, tried: true}
  mknod_blkdev: raises
  mknod_chrdev: raises
  mknod_fifo: {kind: raises, tried: true}
  move: {kind: raises, tried: true}
  patch: {kind: raises, tried: true}
  path_exists_glob: {kind: question, tried: true}
  remove: {kind: raises, tried: true}  # False says that it was already gone.
  remove_backup: raises
  rename: {kind: raises, tried: true}
  replace: {kind: raises, tried: true}  # False says that nothing had to change.
  restore_backup: raises
  restorecon: {fails: false, reason: The SELinux context was not restored.}
  rmdir:
    args: [path, recurse, verbose, older_than]
    fails: {is: false, unless: [recurse, older_than]}
    reason: The folder was not removed. It may not be empty.
    rule: error-value
    tried: true
  search: {kind: question, tried: true}
  sed: {fails: false, rule: error-value, tried: true}
  sed_contains: {kind: question, tried: true}
  set_mode: {fails: {starts: 'Invalid Mode '}, reason: The mode was not set., rule: error-value, tried: true}
  set_selinux_context: {fails: false, rule: error-value}
  stats: {kind: raises, tried: true}
  statvfs: {kind: raises, tried: true}
  uid_to_user: {kind: question, tried: true}
  uncomment: {kind: raises, tried: true}
  user_to_uid: {kind: question, tried: true}
win_file:
  check_perms: {kind: raises, ok: dict}
  chgrp: {kind: raises, ok: none}
  chown: {kind: raises, ok: true}
  is_link: question
  makedirs: {same_as: file.makedirs}
  remove: raises
  set_attributes: {fails: false}
  set_mode: {kind: raises, ok: none}
  stats: raises
  version: question
  version_details: question
