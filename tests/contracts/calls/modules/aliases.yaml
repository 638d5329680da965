aliases:
  has_target: [{passes: [root, nobody]}]
