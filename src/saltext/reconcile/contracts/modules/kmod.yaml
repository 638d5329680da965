kmod:
  check_available: question
  is_loaded: question
  load: {fails: {starts: 'Error loading module '}}
  lsmod: raises
  mod_list: question
  remove: {fails: {starts: 'Error removing module '}}
