linux_shadow:
  del_password: &act {fails: false, ok: true}
  info: {kind: question, tried: true}
  lock_password: &user {fails: false, ok: true, reason: 'The user does not exist, or the change was not made.', tried: true}
  set_date: *user
  set_expire: *user
  set_inactdays: *user
  set_maxdays: *user
  set_mindays: *user
  set_password: {<<: &password {fails: [false, {equals: {}, reason: There is no shadow file.}], ok: true, reason: 'The user does not exist, or the password was not set.'}, tried: true}
  set_warndays: *user
  unlock_password: *user
aix_shadow:
  locked: &grep {doubt: 'grep exits 1 with an empty list both when no user matches and when lsuser fails'}
  login_failures: *grep
  unlock: raises
mac_shadow:
  del_password: *act
  get_account_created: question
  get_change: question
  get_expire: question
  get_last_change: question
  get_login_failed_last: question
  info: question
  set_change: *act
  set_expire: *act
  set_inactdays: *act
  set_maxdays: *act
  set_mindays: *act
  set_password: {kind: raises, ok: true}
  set_warndays: *act
solaris_shadow:
  del_password: *act
  info: question
  set_maxdays: {fails: [false, none], ok: true}
  set_mindays: *act
  set_password: *password
  set_warndays: *act
win_shadow:
  info: question
  require_password_change: &update {fails: text, ok: true}
  set_expire: *update
  set_password: *update
  unlock_account: *update
  verify_password: question
