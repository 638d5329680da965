cryptdev:
  active: question
  close: {fails: false}
  open: {fails: false}
  set_crypttab: {kind: raises, tried: true}
