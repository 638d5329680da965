data:
  cas: {kind: question, tried: true}  # False says that the old value was another.
  dump: {fails: false, reason: 'The data is not a dict, or the store could not be written.', tried: true}
  get: {kind: question, data: true, tried: true}
  has_key: {kind: question, tried: true}
  items: {kind: question, tried: true}
  load: {kind: question, data: true, tried: true}
  pop: {kind: question, tried: true}
  update: {doubt: It returns True even if the store could not be written., tried: true}
