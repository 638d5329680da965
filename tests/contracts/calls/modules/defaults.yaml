defaults:
  get: [{passes: ['nosuch:key']}]
