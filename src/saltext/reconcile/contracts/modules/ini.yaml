ini_manage:
  get_option: {kind: question, tried: true}
