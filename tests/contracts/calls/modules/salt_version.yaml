salt_version:
  equal: [{passes: [Oxygen]}]
  get_release_number: [{passes: [nosuch]}]
  greater_than: [{passes: [nosuch]}]
  less_than: [{passes: [Oxygen]}]
