grains:
  append:
    - {passes: [tried_roles, a], config: &local {local: true, grains: {tried_roles: [a], tried_text: a}}}
    - {passes: [tried_roles, b], config: *local}
    - {fails: [tried_text, a], config: *local}
  delkey: [{passes: [nosuch], config: *local}]
  delval: [{passes: [nosuch], config: *local}, {raises: [tried_roles], config: *local}]
  equals: [{passes: [nosuch, a]}]
  has_value: [{passes: [nosuch]}]
  remove: [{passes: [tried_roles, z], config: *local}, {fails: [tried_text, a], config: *local}]
  set: [{passes: [tried_text, a], config: *local}, {raises: [tried_roles, a], config: *local}]
  setval: [{passes: [tried_note, Unable to read existing grains file], config: *local}]
  setvals: [{passes: [{tried_flag: false}], config: *local}]
  fetch: [{passes: [absent]}]
  get: [{passes: [absent], with: {default: false}}]
  item: [{passes: [absent]}]
  items: [{passes: []}]
