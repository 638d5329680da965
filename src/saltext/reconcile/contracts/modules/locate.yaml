locate:
  locate: {kind: question, lookup: [empty, {equals: [['0']]}], codes: [1]}
  stats: raises
  updatedb: raises
  version: raises
