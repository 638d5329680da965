mine:
  send: {fails: false, reason: 'The mine function could not be run, or its return could not be sent.', tried: true}
