salt:
  cmd: [{passes: [file.file_exists, '{dir}/gone']}, {fails: [nosuch.fun]}]
