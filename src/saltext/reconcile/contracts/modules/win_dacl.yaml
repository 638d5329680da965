win_dacl:
  add_ace: raises
  check_ace: raises
  check_inheritance: raises
  disable_inheritance: raises
  enable_inheritance: raises
  rm_ace: {kind: raises, doubt: 'an entry that is already gone gives `result: None`, which Salt fails'}
