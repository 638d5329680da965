test:
  cross_test: {args: [func, args], relay: {fun: func, arg: args}, tried: true}
  'false': {kind: question, tried: true}
  ping: {kind: question, tried: true}
  raise_exception: {fails: false, reason: There is no exception of this name.}
  try: {doubt: it is meant to hide the function's failure, tried: true}
  tty: {fails: {starts: 'ERROR: '}}
