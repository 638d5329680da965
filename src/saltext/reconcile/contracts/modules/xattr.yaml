mac_xattr:
  clear: &act {fails: false}
  delete: *act
  list: raises
  read: raises
  write: {kind: raises, doubt: 'it returns False too when a number or hex digits read back in another form'}
