highstate_doc:
  read_file: [{passes: ['{dir}/a'], files: {a: ''}}, {fails: ['{dir}/gone']}]
