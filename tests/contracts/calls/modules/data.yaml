data:
  cas: [{passes: [nosuch, new, old]}]
  dump: [{passes: [{a: 1}]}, {fails: ['[1]']}]
  get: [{passes: [nosuch]}]
  has_key: [{passes: [nosuch]}]
  items: [{passes: []}]
  load: [{passes: []}]
  pop: [{passes: [nosuch]}]
  update: [{passes: [a, 1]}]
