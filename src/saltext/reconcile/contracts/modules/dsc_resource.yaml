win_dsc_resource:
  test: question
