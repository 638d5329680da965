test:
  arg: [{passes: [false]}]
  raw_arg: [{passes: [false]}]
