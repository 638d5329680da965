localemod:
  avail: [{passes: [xx_XX.UTF-8]}]
  list_avail: [{passes: []}]
