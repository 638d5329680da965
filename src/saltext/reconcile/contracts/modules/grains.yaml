grains:
  has_value: {kind: question, tried: true}
