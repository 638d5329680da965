rsync:
  version: {kind: raises, tried: true}
