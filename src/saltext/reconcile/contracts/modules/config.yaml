config:
  backup_mode: {kind: question, tried: true}
  gather_bootstrap_script: {fails: [none, {at: 0, is: false}], reason: The bootstrap script was not fetched or not saved.}
  merge: {kind: question, tried: true}
  option: {kind: question, tried: true}
  valid_fileproto: {kind: question, tried: true}
