ethtool:
  set_coalesce: &refused {fails: {equals: [Not supported, Invalid arguments]}}
  set_offload: *refused
  set_ring: *refused
  show_coalesce: *refused
  show_driver: {fails: {equals: [Not implemented, Not available]}}
  show_offload: question
  show_pause: raises
  show_ring: *refused
