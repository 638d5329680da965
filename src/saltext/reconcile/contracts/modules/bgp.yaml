napalm_bgp:
  config: raises
  neighbors: raises
