config:
  backup_mode: [{passes: []}]
  merge: [{passes: [nosuch]}]
  option: [{passes: [test]}]
  valid_fileproto: [{passes: ['nosuch://a']}]
  get: [{passes: [absent], with: {default: false}}]
