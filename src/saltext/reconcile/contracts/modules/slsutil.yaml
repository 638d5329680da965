slsutil:
  dir_exists: question
  file_exists: question
  findup: raises
  path_exists: question
  renderer: {kind: question, tried: true}
