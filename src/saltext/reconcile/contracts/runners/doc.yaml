doc:
  execution: {fails: {equals: []}, reason: The master could not be reached.}
  runner: question
  wheel: question
