win_license:
  info: question
  installed: question
  licensed: question
