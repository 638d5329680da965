logrotate:
  set: {kind: raises, tried: true}
