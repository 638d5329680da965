manage:
  bootstrap: {doubt: 'it always returns None, whatever happened on the hosts'}
  bootstrap_psexec: {fails: {equals: -1}, reason: No installer was found.}
  down: {kind: question, tried: true}
  key_regen: {fails: false, reason: &master The master could not be reached.}
  list_not_state: {kind: question, tried: true}
  not_alived: {kind: question, tried: true}
  not_allowed: {kind: question, tried: true}
  not_joined: {kind: question, tried: true}
  not_present: {kind: question, tried: true}
  not_reaped: {kind: question, tried: true}
  safe_accept: {fails: {at: [1, '*'], is: any}, reason: At least one key was not accepted.}
  status: {kind: question, tried: true}
  up: {kind: question, tried: true}
  versions: {fails: {equals: {}}, reason: *master, tried: true}
