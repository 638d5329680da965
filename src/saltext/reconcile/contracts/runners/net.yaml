net:
  find: {fails: {equals: {}}, reason: No address was given.}
  interfaces: question
  multi_find: question
