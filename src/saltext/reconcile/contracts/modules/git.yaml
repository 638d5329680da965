git:
  config_get: {kind: question, lookup: none, codes: 1, tried: true}
