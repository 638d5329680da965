doc:
  wheel: [{passes: [], live: true}]
