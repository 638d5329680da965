groupadd:
  chgid: [{passes: [root, 0]}, {fails: [nosuchgroup, 54321]}]  # Neither runs a command.
  info: [{passes: [nosuchgroup]}]
