# saltext-redis, and the module that Salt 3006 and 3007 ship. Every other function raises when it fails.
redismod:
  hgetall: {kind: question, data: true}
  ping: {fails: false, reason: 'Redis could not be reached, or it refused the password.'}
  shutdown: {doubt: False also means that the server was down already.}
