defaults:
  get: {kind: question, tried: true}
