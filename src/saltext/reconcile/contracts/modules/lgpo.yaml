win_lgpo:
  get: raises
  get_policy: {doubt: None is an unknown policy or one that has no value.}
  get_policy_info: question
  set: raises
  set_computer_policy: raises
  set_user_policy: raises
