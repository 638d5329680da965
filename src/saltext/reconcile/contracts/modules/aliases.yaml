aliases:
  has_target: {kind: question, tried: true}
