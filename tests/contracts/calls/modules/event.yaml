event:
  fire_master: [{passes: [{}, tried], live: true}, {fails: [{}, tried]}]
  fire: [{passes: [{}, tried], live: true}]
  send: [{passes: [tried], live: true}]
