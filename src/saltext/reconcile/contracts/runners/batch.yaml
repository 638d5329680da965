batch:
  list_active: {kind: question, tried: true}
  status: {kind: question, tried: true}
  stop: {doubt: 'False means that there is no such batch, or that it has already ended.', tried: true}
