ipset:
  add: &error {fails: &message {starts: 'Error: '}}  # "Warn: " says that the entry was already there.
  check: *error
  check_set: {fails: *message, doubt: 'ipset exits with 1 for a missing set, and also if it cannot ask the kernel.'}
  delete: *error
  delete_set: *error
  flush: {fails: false}
  list_sets: question
  new_set: *error
  rename_set: *error
  test: {fails: *message, lookup: false, codes: 1}
  version: raises
