saltcloudmod:
  create: {fails: {equals: {}}, reason: salt-cloud reported no machine.}
