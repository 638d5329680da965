napalm_users:
  config: raises
  delete_users: raises
  set_users: raises
