napalm_ntp:
  delete_peers: raises
  delete_servers: raises
  peers: raises
  servers: raises
  set_peers: raises
  set_servers: {kind: raises, ok: dict}
  stats: raises
win_ntp:
  get_servers: question
  set_servers: {fails: false, ok: true, reason: The time service did not start or did not take the servers.}
