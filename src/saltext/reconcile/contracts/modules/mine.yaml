mine:
  get: {kind: question, data: true, tried: true}
  get_docker: question
  send:
    fails: false
    reason: The mine function could not be run, or its return could not be sent.
    doubt: it stores an error that the mine function returns as a value, and returns only True
    tried: true
  update: {fails: false, reason: The mine data could not be sent., doubt: it only logs a mine function that is missing or raises, tried: true}
