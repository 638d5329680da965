mine:
  get: {kind: question, data: true, tried: true}
  get_docker: question
  send:
    args: [name]
    relay: {fun: name, to: mine}
    fails: false
    reason: The mine function could not be run, or its return could not be sent.
    doubt: an error value is seen only if it reaches a master, and under the name of its function
    tried: true
  update: {fails: false, reason: The mine data could not be sent., doubt: it only logs a mine function that is missing or raises, tried: true}
