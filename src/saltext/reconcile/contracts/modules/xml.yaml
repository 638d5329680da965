xml:
  get_attribute: {kind: question, tried: true}
  get_value: {kind: question, tried: true}
  set_attribute: &act {fails: false, tried: true}
  set_value: *act
