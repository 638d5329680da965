defaults:
  get: {kind: question, data: true, tried: true}
