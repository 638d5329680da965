slsutil:
  renderer: {kind: question, tried: true}
