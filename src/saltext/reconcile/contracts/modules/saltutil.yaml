saltutil:
  clear_cache: {fails: false, rule: error-value}
  clear_job_cache: {fails: false, rule: error-value}
  cmd: {args: [tgt, fun, arg, timeout, tgt_type, ret, kwarg], relay: {fun: fun, arg: arg, kwarg: kwarg, minions: true}, fails: {equals: {}}, reason: No minion returned.}
  find_cached_job: {fails: {starts: Local jobs cache directory}, reason: The minion has no job cache., rule: error-value}
  # What False means from these depends on whether there is a daemon to signal.
  refresh_beacons: &refresh {judged_by: error-value}
  refresh_matchers: *refresh
  refresh_modules: *refresh
  refresh_pillar: {judged_by: [error-value, refresh-pillar]}
  refresh_resources: *refresh
  pillar_refresh: {doubt: 'False means that no daemon was signalled, and there may be none'}
  revoke_auth: {fails: false, rule: error-value}
  runner:
    args: [name, arg, kwarg]
    relay: {fun: name, arg: arg, kwarg: kwarg, to: runner}
    rule: error-value
    fails:
      - {matches: '\AException occurred in runner \S+: Traceback ', crashed: true, reason: The runner raised an exception. What it did before that is not known.}
      - {matches: '\A\s*Passed invalid arguments: (?s:.*)^Usage:', reason: The runner was given wrong arguments.}
      - {query: "outputter == 'highstate' && retcode && retcode != `0`", reason: The orchestration failed.}
  update: {fails: {has: _error, except: {at: _error, equals: No updates available}}, rule: error-value}
  wheel: {args: [name], relay: {fun: name, to: wheel}}
