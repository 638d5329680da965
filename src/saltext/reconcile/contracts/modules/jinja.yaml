jinja:  # A template may probe with a command. One that does not render raises.
  import_json: &rendered {data: true, kind: raises, lookup: [dict, list], tried: true}
  import_yaml: *rendered
  load_map: {same_as: import_json, tried: true}
