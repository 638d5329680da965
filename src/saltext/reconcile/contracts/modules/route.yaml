napalm_route:
  show: raises
