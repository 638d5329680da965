puppet:
  disable: raises  # False says that it was already disabled.
  enable: raises  # False says that it was already enabled.
  noop: {judged_by: puppet-run}
  plugin_sync: raises
  run: {judged_by: puppet-run}
  status: question
  summary: raises
