test:
  arg: &echo {kind: question, data: true, tried: true}
  raw_arg: *echo
