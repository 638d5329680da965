xml:
  get_attribute: [{passes: ['{dir}/a.xml', c], files: &files {a.xml: <a><b/></a>}}]
  get_value: [{passes: ['{dir}/a.xml', c], files: *files}]
  set_attribute: [{passes: ['{dir}/a.xml', b, k, v], files: *files}, {raises: ['{dir}/a.xml', c, k, v], files: *files}]
  set_value: [{passes: ['{dir}/a.xml', b, v], files: *files}, {raises: ['{dir}/a.xml', c, v], files: *files}]
