firewalld:
  allow_icmp: &icmp {fails: false, reason: The ICMP type is not one that firewalld knows.}
  block_icmp: *icmp
  get_masquerade: question
