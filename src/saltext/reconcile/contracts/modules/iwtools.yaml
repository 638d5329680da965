iwtools:
  list_interfaces: raises
  scan: raises
  set_mode: {doubt: 'It returns the mode whatever iwconfig said, and then runs another command.'}
