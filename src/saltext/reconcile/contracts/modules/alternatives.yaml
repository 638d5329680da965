alternatives:
  auto: raises
  check_exists: {kind: question, tried: true}
  check_installed: {kind: question, tried: true}
  display: {fails: {matches: '\A(update-)?alternatives: error: '}, doubt: 'On Red Hat, an unknown name gives no message.', tried: true}
  install: raises
  remove: raises
  set: raises
  show_current: {kind: question, tried: true}
  show_link: {kind: question, tried: true}
