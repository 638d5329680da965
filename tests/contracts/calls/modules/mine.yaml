mine:
  send: [{passes: [test.ping]}, {fails: [nosuch.fun]}]
  get: [{passes: ['*', nosuch.fun]}]
  update: [{passes: [], with: {mine_functions: [test.ping]}}]
