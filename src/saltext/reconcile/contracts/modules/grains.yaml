grains:
  # A value that was already in the list, or already gone from it, is no failure.
  append: {fails: [&file {starts: Unable to read existing grains file}, {matches: '\AThe key .* is not a valid list\z'}], tried: true}
  delkey: {kind: raises, tried: true}
  delval: {kind: raises, tried: true}
  equals: {kind: question, tried: true}
  fetch: &data {kind: question, data: true, tried: true}
  get: *data
  has_value: {kind: question, tried: true}
  item: *data
  items: *data
  remove: {same_as: append, tried: true}
  set: {kind: raises, tried: true}
  setval: {data: true, fails: *file, doubt: It returns the new grains even if their file could not be written., tried: true}
  setvals: {same_as: setval, tried: true}
