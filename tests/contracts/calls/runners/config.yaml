config:
  get: [{passes: [absent], with: {default: false}}]
