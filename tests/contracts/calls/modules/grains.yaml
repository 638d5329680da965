grains:
  has_value: [{passes: [nosuch]}]
