key:
  finger: [{passes: [nosuch]}]
