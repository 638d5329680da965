iptables:
  append: &error {fails: &message {starts: 'Error: '}}  # False with no retcode says that the rule was already there.
  build_rule: *error
  check: {fails: *message, lookup: false, codes: 1}  # A bad rule gives 2, and a lack of rights 3 or 4.
  check_chain: *error
  delete: *error
  delete_chain: *error
  flush: raises
  get_policy: *error
  get_rules: question
  get_saved_policy: *error
  get_saved_rules: question
  insert: *error
  new_chain: *error
  save: raises
  set_policy: *error
  version: raises
