auth:
  del_token: [{passes: [absent]}]
