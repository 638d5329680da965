win_dns_client:
  add_dns: &act {fails: false}
  dns_dhcp: *act
  get_dns_servers: {fails: false, reason: No enabled interface has this name.}
  rm_dns: *act
