mine:
  send: [{passes: [test.ping]}, {fails: [nosuch.fun]}]
