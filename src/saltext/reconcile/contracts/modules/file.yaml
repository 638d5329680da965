file:
  chattr: {fails: false, rule: error-value}
  check_managed: &check {fails: {query: "[0] == `false` && type([1]) == 'string'"}, reason: &source The source could not be fetched or rendered., rule: error-value}
  check_managed_changes: *check
  chgrp: {same_as: chown, tried: true}
  chown:
    fails: {matches: '\A(User does not exist|Group does not exist|File not found)$'}
    reason: The owner was not changed, because the user, the group or the file does not exist.
    rule: error-value
    tried: true
  file_exists: {kind: question, tried: true}
  find: {fails: {starts: 'error: '}, reason: The search options are not valid., rule: error-value, tried: true}
  get_managed: {fails: {at: 2, is: text}, reason: *source, rule: error-value}
  get_sum: {fails: {equals: File not found}, reason: The file was not found., rule: error-value, tried: true}
  makedirs: {fails: {matches: '\AThe path .* already exists and is not a directory\z'}, reason: A file stands where the folder should be., rule: error-value, tried: true}
  remove: {kind: raises, tried: true}  # False says that it was already gone.
  rmdir:
    args: [path, recurse, verbose, older_than]
    fails: {is: false, unless: [recurse, older_than]}
    reason: The folder was not removed. It may not be empty.
    rule: error-value
    tried: true
  sed: {fails: false, rule: error-value}
  set_mode: {fails: {starts: 'Invalid Mode '}, reason: The mode was not set., rule: error-value, tried: true}
  set_selinux_context: {fails: false, rule: error-value}
win_file:
  chgrp: {kind: raises, ok: none}
  chown: {kind: raises, ok: true}
  makedirs: {same_as: file.makedirs}
  remove: raises
  set_mode: {kind: raises, ok: none}
