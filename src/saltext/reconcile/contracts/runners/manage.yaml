manage:
  bootstrap: {doubt: 'it always returns None, whatever happened on the hosts'}
  bootstrap_psexec: {fails: {equals: -1}, reason: No installer was found.}
  down: question
  key_regen: {fails: false, reason: &master The master could not be reached.}
  list_not_state: question
  not_alived: question
  not_allowed: question
  not_joined: question
  not_present: question
  not_reaped: question
  safe_accept: {fails: {at: [1, '*'], is: any}, reason: At least one key was not accepted.}
  status: question
  up: question
  versions: {fails: {equals: {}}, reason: *master}
