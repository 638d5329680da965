ini_manage:
  get_option: [{passes: ['{dir}/a', main, nosuch], files: {a: '[main]'}}]
