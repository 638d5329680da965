apf:
  running: question
