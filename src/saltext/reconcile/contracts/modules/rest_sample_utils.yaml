rest_sample_utils:
  fix_outage: raises
  get_test_string: raises
