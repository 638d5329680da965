saltutil:
  clear_cache: {fails: false, rule: error-value, tried: true}
  clear_job_cache: {fails: false, rule: error-value, tried: true}
  cmd: {args: [tgt, fun, arg, timeout, tgt_type, ret, kwarg], relay: {fun: fun, arg: arg, kwarg: kwarg, minions: true}, fails: {equals: {}}, reason: No minion returned.}
  cmd_iter: {same_as: cmd}
  find_cached_job: {fails: {starts: Local jobs cache directory}, reason: The minion has no job cache., rule: error-value}
  find_job: {kind: question, tried: true}
  # A job that has already ended needs no signal.
  kill_all_jobs: raises
  kill_job: {kind: raises, tried: true}
  mmodule: {args: [saltenv, fun], relay: {fun: fun}, tried: true}
  # What False means from these depends on whether there is a daemon to signal.
  refresh_beacons: &refresh {judged_by: error-value, tried: true}
  refresh_matchers: *refresh
  refresh_modules: {same_as: refresh_beacons}
  refresh_pillar: {judged_by: [error-value, refresh-pillar], tried: true}
  refresh_resources: {same_as: refresh_beacons}
  pillar_refresh: {doubt: 'False means that no daemon was signalled, and there may be none', tried: true}
  regen_keys: raises
  revoke_auth: {fails: false, rule: error-value}
  runner:
    tried: true
    args: [name, arg, kwarg]
    relay: {fun: name, arg: arg, kwarg: kwarg, to: runner}
    rule: error-value
    fails:
      - {matches: '\AException occurred in runner \S+: Traceback ', crashed: true, reason: The runner raised an exception. What it did before that is not known.}
      - {matches: '\A\s*Passed invalid arguments: (?s:.*)^Usage:', reason: The runner was given wrong arguments.}
      - {query: "outputter == 'highstate' && retcode && retcode != `0`", reason: The orchestration failed.}
  running: {kind: question, tried: true}
  signal_job: {kind: raises, tried: true}
  sync_all: &sync {doubt: 'it lists the files that changed, and only logs one that it could not fetch'}
  sync_beacons: *sync
  sync_clouds: *sync
  sync_engines: *sync
  sync_executors: *sync
  sync_grains: *sync
  sync_log_handlers: *sync
  sync_matchers: *sync
  sync_modules: *sync
  sync_output: *sync
  sync_outputters: *sync
  sync_pillar: *sync
  sync_proxymodules: *sync
  sync_renderers: *sync
  sync_resources: *sync
  sync_returners: *sync
  sync_sdb: *sync
  sync_serializers: *sync
  sync_states: *sync
  sync_thorium: *sync
  sync_tops: *sync
  sync_utils: *sync
  sync_wrapper: *sync
  term_all_jobs: raises
  term_job: {kind: raises, tried: true}
  update: {fails: {has: _error, except: {at: _error, equals: No updates available}}, rule: error-value}
  wheel: {args: [name], relay: {fun: name, to: wheel}, tried: true}
