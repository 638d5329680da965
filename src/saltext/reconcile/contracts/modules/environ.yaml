environ:
  get: {kind: question, tried: true}
  has_value: {kind: question, tried: true}
  setenv: {fails: [false, {at: '*', is: false}], reason: At least one variable was not set. Names and values must be text., tried: true}
  setval: {fails: false, reason: The variable was not set. Its name and its value must be text., tried: true}
