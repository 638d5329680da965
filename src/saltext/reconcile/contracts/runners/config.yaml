config:
  get: {kind: question, data: true}
