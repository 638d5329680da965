hosts:
  add_host: {fails: false, reason: The hosts file is not a regular file., tried: true}
  get_alias: {kind: question, tried: true}
  has_pair: {kind: question, tried: true}
  list_hosts: {kind: question, tried: true}
  set_comment: {fails: false, reason: 'The comment was not set, because the hosts file has no line for that address.', tried: true}
  set_host: {same_as: add_host, tried: true}
