# Recorded from commit 3ccae41 by record.py.
lookup_jid returns=notable:
  jid: <jid>
  fun: test.true
  status: warning
  retcode: 0
  root_cause: []
  policy: budget:spare
  reason: <text with> The pool has spare capacity.
  changed: false
  reboot: false
  settled: true
  summary: {ok: 1, offline: 1}
  outstanding: []
  args: []
  tgt: [old1, dead1]
  tgt_type: list
  user: <text>
  schedule: null
  ssh: false
  started: <time>
  notes: <texts>
  minions:
    dead1: {status: offline, retcode: null, raw_retcode: null, policy: null, reason: <text>, changed: false, reboot: false,
      revision: null, returned: null, within_budget: true, return: null}
  steps: []
  partial: false
  outputter: reconcile
lookup_jid returned=False:
  jid: <jid>
  fun: test.true
  status: warning
  retcode: 0
  root_cause: []
  policy: budget:spare
  reason: <text with> The pool has spare capacity.
  changed: false
  reboot: false
  settled: true
  summary: {ok: 1, offline: 1}
  outstanding: []
  args: []
  tgt: [old1, dead1]
  tgt_type: list
  user: <text>
  schedule: null
  ssh: false
  started: <time>
  notes: <texts>
  minions:
    dead1: {status: offline, retcode: null, raw_retcode: null, policy: null, reason: <text>, changed: false, reboot: false,
      revision: null, returned: null, within_budget: true, return: null}
  steps: []
  partial: false
  outputter: reconcile
lookup_jid fail_on:
  jid: <jid>
  fun: state.apply
  status: drift
  retcode: 1
  root_cause: []
  policy: null
  reason: <text>
  changed: false
  reboot: false
  settled: true
  summary: {drift: 1}
  outstanding: []
  args:
  - change
  - {__kwarg__: true, test: true}
  tgt: web1
  tgt_type: glob
  user: <text>
  schedule: null
  ssh: false
  started: <time>
  notes: <texts>
  minions:
    web1:
      status: drift
      retcode: 0
      raw_retcode: 0
      policy: null
      reason: <text>
      changed: false
      reboot: false
      revision: <text>
      returned: <number>
      results:
      - {id: edit, status: drift, policy: null, reason: <text>, skipped: false, judged_earlier: false}
  steps: []
  partial: false
  outputter: reconcile
lookup_jid of no job: {error: <text>, retcode: 2, outputter: reconcile}
list_jobs by policy:
  jobs:
  - {jid: <jid>, fun: cmd.run_all, status: warning, settled: true, started: <time>}
  notes: <texts>
  retcode: 0
  outputter: reconcile
list_jobs by the rest:
  jobs:
  - {jid: <jid>, fun: state.apply, status: busy, settled: true, started: <time>}
  - {jid: <jid>, fun: state.apply, status: changed, settled: true, started: <time>}
  notes: <texts>
  retcode: 0
  outputter: reconcile
explain:
  kind: explain
  retcode: 0
  jid: <jid>
  fun: cmd.run_all
  status: failed
  policy: null
  reason: <text>
  minions:
    web2:
      status: failed
      policy: null
      reason: <text>
      alike: []
      revision: <text>
      results:
      - result: <text>
        status: failed
        policy: null
        reason: <text>
        salt_said: failed
        exit_code: 7
        notes: <texts>
        near_misses: []
      notes: <texts>
    web1:
      status: ok
      policy: own
      reason: <text with> Seven is fine on this host.
      alike: []
      revision: <text>
      results:
      - result: <text>
        status: ok
        policy: own
        reason: <text with> Seven is fine on this host.
        salt_said: failed
        exit_code: 7
        notes: <texts>
        near_misses: []
      notes: <texts>
  steps: []
  budgets:
  - {budget: spare, holds: false, reason: <text>}
  notes: <texts>
  outputter: reconcile
explain a near miss:
  kind: explain
  retcode: 0
  jid: <jid>
  fun: cmd.run_all
  status: failed
  policy: null
  reason: <text>
  minions:
    web1:
      status: failed
      policy: null
      reason: <text>
      alike: []
      revision: <text>
      results:
      - result: <text>
        status: failed
        policy: null
        reason: <text>
        salt_said: failed
        exit_code: 5
        notes: <texts>
        near_misses:
        - rule: on-trial
          origin: master
          outcome: ok
          misses:
          - {key: mode, text: <text>, wanted: enforce, actual: audit}
      notes: <texts>
  steps: []
  budgets:
  - {budget: spare, holds: false, reason: <text>}
  notes: <texts>
  outputter: reconcile
explain a state run:
  kind: explain
  retcode: 0
  jid: <jid>
  fun: state.apply
  status: changed
  policy: staged
  reason: <text with> The firmware is staged.
  minions:
    web1:
      status: changed
      policy: staged
      reason: <text with> The firmware is staged.
      alike: []
      revision: <text>
      results:
      - result: <text>
        status: changed
        policy: staged
        reason: <text with> The firmware is staged.
        salt_said: failed
        exit_code: 10
        notes: <texts>
        near_misses: []
      notes: <texts>
  steps: []
  budgets: []
  notes: <texts>
  outputter: reconcile
explain a budget:
  kind: explain
  retcode: 0
  jid: <jid>
  fun: test.true
  status: warning
  policy: budget:spare
  reason: <text with> The pool has spare capacity.
  minions:
    dead1:
      status: offline
      policy: null
      reason: <text>
      alike: []
      revision: null
      results: []
      notes: <texts>
    old1:
      status: ok
      policy: null
      reason: null
      alike: []
      revision: <text>
      results:
      - result: <text>
        status: ok
        policy: null
        reason: null
        salt_said: ok
        exit_code: null
        notes: <texts>
        near_misses: []
      notes: <texts>
  steps: []
  budgets:
  - {budget: spare, holds: true, reason: <text with> The pool has spare capacity.}
  notes: <texts>
  outputter: reconcile
explain an orchestration:
  kind: explain
  retcode: 0
  jid: <jid>
  fun: runner.state.orchestrate
  status: failed
  policy: null
  reason: <text>
  minions: {}
  steps:
  - id: deploy
    state: salt.state
    status: changed
    policy: staged
    reason: <text with> The firmware is staged.
    jids: [<jid>]
    minions:
      web1:
        status: changed
        policy: staged
        reason: <text with> The firmware is staged.
        alike: []
        revision: <text>
        results:
        - result: <text>
          status: changed
          policy: staged
          reason: <text with> The firmware is staged.
          salt_said: failed
          exit_code: 10
          notes: <texts>
          near_misses: []
        notes: <texts>
    results: []
    budgets: []
    steps: []
    notes: <texts>
  - id: excused
    state: salt.function
    status: warning
    policy: builtin:step-result
    reason: <text>
    jids: [<jid>]
    minions:
      web2:
        status: failed
        policy: null
        reason: <text>
        alike: []
        revision: <text>
        results:
        - result: <text>
          status: failed
          policy: null
          reason: <text>
          salt_said: failed
          exit_code: 7
          notes: <texts>
          near_misses: []
        notes: <texts>
      web1:
        status: ok
        policy: own
        reason: <text with> Seven is fine on this host.
        alike: []
        revision: <text>
        results:
        - result: <text>
          status: ok
          policy: own
          reason: <text with> Seven is fine on this host.
          salt_said: failed
          exit_code: 7
          notes: <texts>
          near_misses: []
        notes: <texts>
    results: []
    budgets:
    - {budget: spare, holds: false, reason: <text>}
    steps: []
    notes: <texts>
  - id: nested
    state: salt.runner
    status: failed
    policy: null
    reason: <text>
    jids: [<jid>]
    minions: {}
    results: []
    budgets: []
    steps:
    - id: probe
      state: salt.function
      status: failed
      policy: null
      reason: <text>
      jids: [<jid>]
      minions:
        web1:
          status: failed
          policy: null
          reason: <text>
          alike: []
          revision: <text>
          results:
          - result: <text>
            status: failed
            policy: null
            reason: <text>
            salt_said: failed
            exit_code: 4
            notes: <texts>
            near_misses: []
          notes: <texts>
      results: []
      budgets:
      - {budget: spare, holds: false, reason: <text>}
      steps: []
      notes: <texts>
    notes: <texts>
  - id: announce
    state: test.succeed_without_changes
    status: failed
    policy: null
    reason: <text>
    jids: []
    minions: {}
    results:
    - result: <text>
      status: failed
      policy: null
      reason: <text>
      salt_said: failed
      exit_code: null
      notes: <texts>
      near_misses: []
    budgets: []
    steps: []
    notes: <texts>
  budgets: []
  notes: <texts>
  outputter: reconcile
check:
  kind: check
  retcode: 0
  files: []
  revision: <text>
  counts: {policies: 4, budgets: 1, presets: 1, examples: 0}
  errors: []
  warnings: []
  notes: <texts>
  outputter: reconcile
check every key, preset and built-in rule:
  kind: check
  retcode: 0
  files: [<text>]
  revision: <text>
  counts: {policies: 5, budgets: 1, presets: 18, examples: 9}
  errors: []
  warnings: []
  notes: <texts>
  outputter: reconcile
check an error:
  kind: check
  retcode: 1
  files: [<text>]
  revision: null
  counts: {policies: 0, budgets: 0, presets: 0, examples: 0}
  errors:
  - {kind: invalid, message: <text>, file: <text>, line: 12, policy: four, key: outcome}
  warnings: []
  notes: <texts>
  outputter: reconcile
check strictly:
  kind: check
  retcode: 1
  files: [<text>]
  revision: <text>
  counts: {policies: 1, budgets: 1, presets: 1, examples: 0}
  errors: []
  warnings:
  - {kind: expired, message: <text>, file: <text>, line: 14, policy: all, key: expires}
  - {kind: too-broad, message: <text>, file: <text>, line: 8, policy: all, key: match}
  notes: <texts>
  outputter: reconcile
replay:
  kind: replay
  retcode: 0
  revision: <text>
  since: <time>
  jobs: <number>
  replayed: <number>
  totals: {red_to_green: 5, green_to_red: 0, other: 0}
  red_to_green:
  - scope: return
    what: <text>
    was: failed
    was_policy: null
    was_reason: <text>
    becomes: ok
    policy: four
    reason: <text>
    reboot: false
    count: 2
    samples:
    - {jid: <jid>, minion: web1}
    - {jid: <jid>, minion: web1}
  - scope: step
    what: <text>
    was: failed
    was_policy: null
    was_reason: <text>
    becomes: ok
    policy: four
    reason: <text>
    reboot: false
    count: 1
    samples:
    - {jid: <jid>, minion: null}
  - scope: return
    what: <text>
    was: failed
    was_policy: null
    was_reason: <text>
    becomes: ok
    policy: four
    reason: <text>
    reboot: false
    count: 1
    samples:
    - {jid: <jid>, minion: web1}
  - scope: return
    what: <text>
    was: failed
    was_policy: null
    was_reason: <text>
    becomes: ok
    policy: on-trial
    reason: <text with> Five may be harmless.
    reboot: false
    count: 1
    samples:
    - {jid: <jid>, minion: web1}
  green_to_red: []
  other: []
  not_replayed:
  - {cause: not-reproduced, count: 1, reason: <text>}
  notes: <texts>
  outputter: reconcile
suggest:
  kind: suggest
  retcode: 0
  jid: <jid>
  text: <text>
  policies:
  - match:
      fun: cmd.run_all
      command: tool 4 broken
      minion: [web1]
    when: {retcode: 4, output: ^\s*broken\s*$}
    outcome: warning
    reason: <text>
    examples: [warning, failed]
  presets: []
  refused: []
  outputter: reconcile
suggest nothing:
  kind: suggest
  retcode: 1
  jid: <jid>
  text: <text>
  policies: {}
  presets: []
  refused:
  - result: <text>
    reason: <text>
    minions: [old1]
  outputter: reconcile
report junit: {jid: <jid>, status: failed, format: junit, retcode: 1, text: <text with> Seven is fine on this host., outputter: reconcile}
report html: {jid: <jid>, status: failed, format: html, retcode: 1, text: <text with> Seven is fine on this host., outputter: reconcile}
report markdown: {jid: <jid>, status: failed, format: markdown, retcode: 1, text: <text with> Seven is fine on this host.,
  outputter: reconcile}
report to a file: {jid: <jid>, status: failed, format: junit, retcode: 1, written: <text>, outputter: reconcile}
refresh:
  refreshed: true
  retcode: 0
  problems: []
  notes: <texts>
  revision: <text>
  minions_read: 2
  minions_skipped: []
  outputter: reconcile
status:
  healthy: true
  retcode: 0
  problems: []
  mode: enforce
  engine: {running: true, pid: <number>, started: <time>}
  seams: <mapping>
  policies:
    revision: <text>
    count: 4
    presets: [rsync]
    budgets: [spare]
    hits:
      lists-errors: {count: 1, last: <time>}
      no-rows: {count: 2, last: <time>}
      on-trial: {count: 1, last: <time>}
      staged: {count: 5, last: <time>}
      preset:rsync: {count: 1, last: <time>}
      builtin:file-transfer: {count: 1, last: <time>}
      builtin:step-result: {count: 1, last: <time>}
      own: {count: 2, last: <time>}
      vendor: {count: 1, last: <time>}
    refused: []
  ledger: {path: <text>, shared: null, format: <number>, bytes: <number>, journal_bytes: <number>, unshipped: 0, unrecorded: 0,
    last_return: <time>}
  verdicts: {ok: <number>, changed: <number>, drift: <number>, warning: <number>, busy: <number>, offline: <number>, lost: <number>,
    failed: <number>, crashed: <number>}
  masters: <mapping>
  outputter: reconcile
migrate without PostgreSQL: {error: <text>, retcode: 64, outputter: reconcile}
run:
  jid: <jid>
  fun: cmd.run_all
  status: warning
  retcode: 0
  root_cause: []
  policy: no-rows
  reason: <text with> There were no sales.
  changed: false
  reboot: false
  settled: true
  summary: {warning: 2}
  outstanding: []
  args: [tool 3 no rows]
  tgt: web*
  tgt_type: glob
  user: <text>
  schedule: null
  ssh: false
  started: <time>
  notes: <texts>
  minions:
    web1:
      status: warning
      retcode: 0
      raw_retcode: 3
      policy: no-rows
      reason: <text with> There were no sales.
      changed: false
      reboot: false
      revision: <text>
      returned: <number>
      return: {pid: <number>, retcode: 3, stdout: no rows, stderr: ''}
    web2:
      status: warning
      retcode: 0
      raw_retcode: 3
      policy: no-rows
      reason: <text with> There were no sales.
      changed: false
      reboot: false
      revision: <text>
      returned: <number>
      return: {pid: <number>, retcode: 3, stdout: no rows, stderr: ''}
  steps: []
  partial: false
  outputter: reconcile
run with a keyless minion:
  jid: <jid>
  fun: test.ping
  status: offline
  retcode: 3
  root_cause: []
  policy: null
  reason: <text>
  changed: false
  reboot: false
  settled: true
  summary: {ok: 1, offline: 1}
  outstanding: []
  args: []
  tgt: [web1, nokey]
  tgt_type: list
  user: <text>
  schedule: null
  ssh: false
  started: <time>
  notes: <texts>
  minions:
    nokey: {status: offline, retcode: null, raw_retcode: null, policy: null, reason: <text>, changed: false, reboot: false,
      revision: null, returned: null, return: null}
    web1: {status: ok, retcode: 0, raw_retcode: 0, policy: null, reason: null, changed: false, reboot: false, revision: <text>,
      returned: <number>, return: true}
  steps: []
  partial: false
  outputter: reconcile
rerun:
  jid: <jid>
  fun: cmd.run_all
  status: failed
  retcode: 1
  root_cause: []
  policy: null
  reason: <text>
  changed: false
  reboot: false
  settled: true
  summary: {failed: 1}
  outstanding: []
  args: [tool 7 odd]
  tgt: [web2]
  tgt_type: list
  user: <text>
  schedule: null
  ssh: false
  started: <time>
  notes: <texts>
  minions:
    web2:
      status: failed
      retcode: 7
      raw_retcode: 7
      policy: null
      reason: <text>
      changed: false
      reboot: false
      revision: <text>
      returned: <number>
      return: {pid: <number>, retcode: 7, stdout: odd, stderr: ''}
  steps: []
  partial: false
  outputter: reconcile
rerun on nobody: {error: <text>, retcode: 2, outputter: reconcile}
run by a peer: {error: <text>, retcode: 77, outputter: reconcile}
