apache:
  directives: raises
  fullversion: raises
  modules: raises
  server_status: {fails: {equals: error}, reason: The status page could not be fetched.}
  servermods: raises
  signal: {fails: none, reason: 'The signal is not one that Salt knows, so nothing was sent.'}
  userdel: {fails: {starts: 'Error: '}}
  version: raises
  vhosts: raises
