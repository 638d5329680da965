test:
  arg: &echo {kind: question, data: true}
  raw_arg: *echo
