publish:
  full_data: [{passes: [web2, test.ping], live: true}]
  publish: [{passes: [web2, test.ping], live: true}]
  runner: [{passes: [test.arg], live: true}]
