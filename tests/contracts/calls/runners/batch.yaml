batch:
  list_active: [{passes: [], salt: [3008]}]
  status: [{passes: ['20240101000000000000'], salt: [3008]}]
  stop: [{passes: ['20240101000000000000'], salt: [3008]}]
