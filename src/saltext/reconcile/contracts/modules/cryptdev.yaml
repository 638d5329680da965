cryptdev:
  active: question
  close: {fails: false}
  open: {fails: false}
  set_crypttab: raises
