win_firewall:
  get_config: raises
  rule_exists: question
