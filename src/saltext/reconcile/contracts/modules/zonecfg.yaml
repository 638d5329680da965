zonecfg:
  add_resource: &act {fails: {at: status, is: false}, reason: 'zonecfg failed, or its arguments are not valid.'}
  clear_property: *act
  create: *act
  create_from_template: *act
  delete: *act
  export: *act
  import: *act
  info: raises
  remove_resource: *act
  set_property: *act
  update_resource: *act
