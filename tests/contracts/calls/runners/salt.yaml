salt:
  cmd: [{passes: [file.file_exists, '{dir}/gone']}, {fails: [nosuch.fun]}]
  execute: [{passes: [web1, test.ping], live: true}]
