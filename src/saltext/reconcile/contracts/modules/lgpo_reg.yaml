win_lgpo_reg:
  delete_value: {fails: false, reason: The policy file or the registry was not written.}
  disable_value: {fails: false, reason: The policy file or the registry was not written.}
  get_rsop_value: question
  refresh_policy: {fails: false}
  set_value: {fails: false, reason: The policy file or the registry was not written.}
