config:
  backup_mode: {kind: question, tried: true}
  gather_bootstrap_script: {fails: [none, {at: 0, is: false}], reason: The bootstrap script was not fetched or not saved.}
  get: {kind: question, data: true, tried: true}
  merge: {kind: question, data: true, tried: true}
  option: {kind: question, data: true, tried: true}
  valid_fileproto: {kind: question, tried: true}
