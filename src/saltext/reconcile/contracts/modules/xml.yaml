xml:
  get_attribute: question
  get_value: question
  set_attribute: &act {fails: false}
  set_value: *act
