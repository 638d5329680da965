sysfs:
  attr: [{passes: [nosuch]}, {fails: [nosuch, 1]}]
  interfaces: [{passes: [nosuch]}]
  read: [{passes: [nosuch]}]
  target: [{passes: [nosuch]}]
