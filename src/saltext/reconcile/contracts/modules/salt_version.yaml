salt_version:
  equal: {kind: question, tried: true}
  get_release_number: {kind: question, tried: true}
  greater_than: {kind: question, tried: true}
  less_than: {kind: question, tried: true}
