slsutil:
  dir_exists: {kind: question, tried: true}
  file_exists: {kind: question, tried: true}
  findup: {kind: raises, tried: true}
  path_exists: {kind: question, tried: true}
  renderer: {kind: question, data: true, lookup: {is: any, except: {starts: [An Exception, TypeError]}}, tried: true}
