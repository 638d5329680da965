survey:
  diff: [{passes: ['*', test.ping], live: true}]
  hash: [{passes: ['*', test.ping], live: true}]
