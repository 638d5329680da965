test:
  cross_test: {args: [func, args], relay: {fun: func, arg: args}}
  'false': question
  ping: question
  raise_exception: {fails: false, reason: There is no exception of this name.}
  try: {doubt: it is meant to hide the function's failure}
  tty: {fails: {starts: 'ERROR: '}}
