dnsutil:
  A: &address {fails: [&dig {starts: This function requires dig}, {starts: 'Unable to resolve '}]}
  AAAA: *address
  MX: {fails: *dig}
  NS: {fails: *dig}
  SPF: {fails: *dig}
  check_ip: {fails: *dig}
  hosts_append: {kind: raises, tried: true}
  parse_hosts: {fails: {starts: 'Error: '}, tried: true}
  parse_zone: {fails: {starts: 'Error: '}, tried: true}
