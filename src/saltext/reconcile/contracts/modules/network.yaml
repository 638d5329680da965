network:
  active_tcp: {kind: question, tried: true}
  arp: question
  connect: {kind: raises, tried: true}
  default_route: {kind: question, tried: true}
  fqdns: {kind: question, tried: true}
  get_bufsize: raises
  get_route: {kind: raises, tried: true}
  hw_addr: {fails: {starts: 'Interface "'}, tried: true}
  hwaddr: {fails: {starts: 'Interface "'}, tried: true}
  in_subnet: {kind: question, tried: true}
  interface: {fails: {starts: 'Interface "'}, tried: true}
  interface_ip: {fails: {starts: 'Interface "'}, tried: true}
  interfaces: {kind: question, tried: true}
  ip_in_subnet: {kind: question, tried: true}
  ip_neighs: {kind: question, tried: true}
  ip_neighs6: {kind: question, tried: true}
  ipneighs: question
  ipneighs6: question
  mod_bufsize: {fails: false, reason: It needs Linux and /sbin/ethtool.}
  mod_hostname: {fails: false, reason: The host name was not changed.}
  netstat: {kind: question, tried: true}
  ping: raises
  routes: {kind: question, tried: true}
  subnets: {kind: question, tried: true}
  subnets6: {kind: question, tried: true}
  traceroute: {doubt: The exit code is that of `traceroute --version`. An error and a hop that it cannot parse both give an empty dict.}
win_network:
  connect: raises
  get_route: raises
  hw_addr: &unknown {fails: {starts: 'Interface "'}}
  hwaddr: *unknown
  in_subnet: question
  netstat: question
  nslookup: question
  ping: raises
  subnets: question
  traceroute: raises
