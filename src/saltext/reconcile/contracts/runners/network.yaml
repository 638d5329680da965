network:
  wollist: {fails: {equals: []}, reason: 'The file could not be read, or holds no address or a bad one.'}
