nftables:
  append: raises
  build_rule: raises
  check: raises
  check_chain: raises
  check_table: raises
  delete: raises
  delete_chain: raises
  delete_table: raises
  flush: raises
  get_policy: {fails: {starts: 'Error: '}}
  get_rule_handle: raises
  get_rules: question
  get_rules_json: question
  insert: raises
  list_tables: question
  new_chain: raises
  new_table: raises
  save: {doubt: It saves whatever nft printed. Only the last command's exit code counts.}
  set_policy: {fails: [{is: false, reason: The chain does not exist or did not take the policy.}, {starts: 'Error: '}]}
  version: raises
