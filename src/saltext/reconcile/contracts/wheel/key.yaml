key:
  finger: {kind: question, tried: true}
