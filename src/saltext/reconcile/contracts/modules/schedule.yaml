# Most failures have `result: False`. Those below have `result: True`.
schedule:
  add: &offline {kind: raises, doubt: 'with offline=True it passes though the file could not be written', tried: true}
  build_schedule_item: {kind: raises, tried: true}
  copy: &copy {fails: {at: comment, starts: [no servers answered, the following minions return False]}}
  delete: *offline
  disable: &confirmed
    fails:
      - &no_events {at: comment, starts: Event module not available}
      - {at: comment, equals: [], reason: The minion's scheduler did not answer. The minion may not be running.}
    tried: true
  disable_job: {<<: *confirmed, tried: true}
  enable: {<<: *confirmed, tried: true}
  enable_job: {<<: *confirmed, tried: true}
  is_enabled: {kind: question, tried: true}
  job_status: {fails: *no_events, tried: true}
  list: {fails: *no_events, doubt: "it returns an empty schedule when the minion's scheduler does not answer", tried: true}
  modify: *offline
  move: *copy
  postpone_job: {<<: *confirmed, tried: true}
  purge: {fails: [*no_events, {at: [comment, '*'], starts: Failed to delete job}], tried: true}
  reload: {kind: raises, tried: true}
  run_job: {kind: raises, doubt: 'it passes without running a job that is disabled, which may be what was meant', tried: true}
  save: {<<: *confirmed, tried: true}
  show_next_fire_time: {fails: *no_events, tried: true}
  skip_job: {<<: *confirmed, tried: true}
