puppet:
  noop: {judged_by: puppet-run}
  run: {judged_by: puppet-run}
