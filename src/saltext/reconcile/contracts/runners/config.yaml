config:
  get: {kind: question, data: true, tried: true}
