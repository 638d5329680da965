# saltext-vault, and the module that Salt 3006 and 3007 ship.
vault:
  delete_secret: {fails: false, reason: The secret was not deleted. The minion's log has the cause.}
  destroy_secret: {fails: false, reason: The secret was not destroyed. The minion's log has the cause.}
  list_secrets: raises  # It returns `default` in place of raising only if the caller gave one.
  patch_raw: {same_as: write_secret}
  patch_secret: {same_as: write_secret}
  policy_delete: raises  # False means that the policy was gone already.
  policy_fetch: question
  read_secret: {kind: raises, data: true}
  read_secret_meta: {fails: false, reason: The secret's metadata was not read. The minion's log has the cause.}
  wipe_secret: {fails: false, reason: The secret was not wiped. The minion's log has the cause.}
  write_raw: {same_as: write_secret}
  write_secret: {fails: false, reason: The secret was not written. The minion's log has the cause.}
