macdefaults:
  cast_value_to_vtype: question
  delete: raises
  read: question
  write: raises
