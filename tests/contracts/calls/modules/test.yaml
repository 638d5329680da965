test:
  cross_test: [{passes: [test.echo, [a]]}]
  'false': [{passes: []}]
  ping: [{passes: []}]
  raise_exception: [{raises: [ValueError]}, {fails: [NoSuchError]}]
  try: [{passes: [no.such]}]
  tty: [{fails: []}]
