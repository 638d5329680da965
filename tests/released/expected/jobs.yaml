# Recorded from commit 3ccae41 by record.py.
passed:
  jid: <jid>
  fun: test.echo
  status: ok
  retcode: 0
  root_cause: []
  policy: null
  reason: null
  changed: false
  reboot: false
  settled: true
  summary: {ok: 2}
  outstanding: []
  args: [hello]
  tgt: web*
  tgt_type: glob
  user: <text>
  schedule: null
  ssh: false
  started: <time>
  notes: <texts>
  minions:
    web1: {status: ok, retcode: 0, raw_retcode: 0, policy: null, reason: null, changed: false, reboot: false, revision: <text>,
      returned: <number>, return: hello}
    web2: {status: ok, retcode: 0, raw_retcode: 0, policy: null, reason: null, changed: false, reboot: false, revision: <text>,
      returned: <number>, return: hello}
  steps: []
  partial: false
  outputter: reconcile
failed:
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
  args: [tool 4 broken]
  tgt: web1
  tgt_type: glob
  user: <text>
  schedule: null
  ssh: false
  started: <time>
  notes: <texts>
  minions:
    web1:
      status: failed
      retcode: 4
      raw_retcode: 4
      policy: null
      reason: <text>
      changed: false
      reboot: false
      revision: <text>
      returned: <number>
      return: {pid: <number>, retcode: 4, stdout: broken, stderr: ''}
  steps: []
  partial: false
  outputter: reconcile
forgiven:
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
  summary: {warning: 1}
  outstanding: []
  args: [tool 3 no rows]
  tgt: web1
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
  steps: []
  partial: false
  outputter: reconcile
turned red:
  jid: <jid>
  fun: test.echo
  status: failed
  retcode: 1
  root_cause: []
  policy: lists-errors
  reason: <text with> It lists what it could not read.
  changed: false
  reboot: false
  settled: true
  summary: {failed: 1}
  outstanding: []
  args: [sda is unreadable]
  tgt: web1
  tgt_type: glob
  user: <text>
  schedule: null
  ssh: false
  started: <time>
  notes: <texts>
  minions:
    web1: {status: failed, retcode: 1, raw_retcode: 0, policy: lists-errors, reason: <text with> It lists what it could
        not read., changed: false, reboot: false, revision: <text>, returned: <number>, return: sda is unreadable}
  steps: []
  partial: false
  outputter: reconcile
policy of a minion:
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
  summary: {ok: 1, failed: 1}
  outstanding: []
  args: [tool 7 odd]
  tgt: web*
  tgt_type: glob
  user: <text>
  schedule: null
  ssh: false
  started: <time>
  notes: <texts>
  minions:
    web1:
      status: ok
      retcode: 0
      raw_retcode: 7
      policy: own
      reason: <text with> Seven is fine on this host.
      changed: false
      reboot: false
      revision: <text>
      returned: <number>
      return: {pid: <number>, retcode: 7, stdout: odd, stderr: ''}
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
audited:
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
  args: [tool 5 odd]
  tgt: web1
  tgt_type: glob
  user: <text>
  schedule: null
  ssh: false
  started: <time>
  notes: <texts>
  minions:
    web1:
      status: failed
      retcode: 5
      raw_retcode: 5
      policy: null
      reason: <text>
      changed: false
      reboot: false
      revision: <text>
      returned: <number>
      audit: {status: ok, policy: on-trial, reason: <text with> Five may be harmless., changed: false, reboot: false}
      return: {pid: <number>, retcode: 5, stdout: odd, stderr: ''}
  steps: []
  audit: {status: ok, policy: on-trial, reason: <text with> Five may be harmless.}
  partial: false
  outputter: reconcile
preset:
  jid: <jid>
  fun: cmd.run_all
  status: warning
  retcode: 0
  root_cause: []
  policy: preset:rsync
  reason: <text>
  changed: false
  reboot: false
  settled: true
  summary: {warning: 1}
  outstanding: []
  args: [rsync -a here there]
  tgt: web1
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
      raw_retcode: 24
      policy: preset:rsync
      reason: <text>
      changed: false
      reboot: false
      revision: <text>
      returned: <number>
      return: {pid: <number>, retcode: 24, stdout: '', stderr: 'file has vanished: a'}
  steps: []
  partial: false
  outputter: reconcile
built-in rule:
  jid: <jid>
  fun: cp.get_file
  status: failed
  retcode: 1
  root_cause: []
  policy: builtin:file-transfer
  reason: <text>
  changed: false
  reboot: false
  settled: true
  summary: {failed: 1}
  outstanding: []
  args: ['salt://absent', /nonexistent/absent]
  tgt: web1
  tgt_type: glob
  user: <text>
  schedule: null
  ssh: false
  started: <time>
  notes: <texts>
  minions:
    web1: {status: failed, retcode: 1, raw_retcode: 0, policy: 'builtin:file-transfer', reason: <text>, changed: false,
      reboot: false, revision: <text>, returned: <number>, return: ''}
  steps: []
  partial: false
  outputter: reconcile
secret argument:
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
  args:
  - tool 4 broken
  - {__kwarg__: true, env: <redacted>}
  tgt: web1
  tgt_type: glob
  user: <text>
  schedule: null
  ssh: false
  started: <time>
  notes: <texts>
  minions:
    web1:
      status: failed
      retcode: 4
      raw_retcode: 4
      policy: null
      reason: <text>
      changed: false
      reboot: false
      revision: <text>
      returned: <number>
      return: {pid: <number>, retcode: 4, stdout: broken, stderr: ''}
  steps: []
  partial: false
  outputter: reconcile
compound:
  jid: <jid>
  fun: [test.echo, cmd.run_all]
  status: warning
  retcode: 0
  root_cause: []
  policy: no-rows
  reason: <text with> There were no sales.
  changed: false
  reboot: false
  settled: true
  summary: {warning: 1}
  outstanding: []
  args:
  - [hello]
  - [tool 3 no rows]
  tgt: web1
  tgt_type: glob
  user: <text>
  schedule: null
  ssh: false
  started: <time>
  notes: <texts>
  minions:
    web1:
      status: warning
      retcode: {test.echo: 0, cmd.run_all: 0}
      raw_retcode: {test.echo: 0, cmd.run_all: 3}
      policy: no-rows
      reason: <text with> There were no sales.
      changed: false
      reboot: false
      revision: <text>
      returned: <number>
      results:
      - {id: cmd.run_all, status: warning, policy: no-rows, reason: <text with> There were no sales., skipped: false,
        judged_earlier: false}
      return:
        test.echo: hello
        cmd.run_all: {pid: <number>, retcode: 3, stdout: no rows, stderr: ''}
  steps: []
  partial: false
  outputter: reconcile
state run:
  jid: <jid>
  fun: state.apply
  status: changed
  retcode: 0
  root_cause: []
  policy: staged
  reason: <text with> The firmware is staged.
  changed: true
  reboot: true
  settled: true
  summary: {changed: 1}
  outstanding: []
  args: [firmware]
  tgt: web1
  tgt_type: glob
  user: <text>
  schedule: null
  ssh: false
  started: <time>
  notes: <texts>
  minions:
    web1:
      status: changed
      retcode: 0
      raw_retcode: 2
      policy: staged
      reason: <text with> The firmware is staged.
      changed: true
      reboot: true
      revision: <text>
      returned: <number>
      results:
      - {id: flash, status: changed, policy: staged, reason: <text with> The firmware is staged., skipped: false, judged_earlier: false}
      return:
        cmd_|-flash_|-tool 10 staged_|-run:
          changes: {pid: <number>, retcode: 10, stdout: staged, stderr: ''}
          result: true
          comment: <text with> The firmware is staged.
          __id__: flash
          __reconcile__:
            status: changed
            policy: staged
            reason: <text with> The firmware is staged.
            changed: true
            reboot: true
            raw: {result: false}
        test_|-note_|-note_|-succeed_without_changes:
          changes: {}
          result: true
          comment: <text>
          __id__: note
  steps: []
  partial: false
  outputter: reconcile
skipped work and minion side:
  jid: <jid>
  fun: state.apply
  status: failed
  retcode: 1
  root_cause: []
  policy: staged
  reason: <text>
  changed: true
  reboot: true
  settled: true
  summary: {changed: 1, failed: 1}
  outstanding: []
  args: [chain]
  tgt: web*
  tgt_type: glob
  user: <text>
  schedule: null
  ssh: false
  started: <time>
  notes: <texts>
  minions:
    web1:
      status: failed
      retcode: 2
      raw_retcode: 2
      policy: staged
      reason: <text>
      changed: true
      reboot: true
      revision: <text>
      returned: <number>
      results:
      - {id: flash, status: failed, policy: staged, reason: <text>, skipped: false, judged_earlier: false}
      - {id: after, status: failed, policy: null, reason: <text>, skipped: true, judged_earlier: false}
      return:
        cmd_|-flash_|-tool 10 staged_|-run:
          changes: {pid: <number>, retcode: 10, stdout: staged, stderr: ''}
          result: false
          comment: <text>
          __id__: flash
          __reconcile__:
            status: failed
            policy: staged
            reason: <text>
            changed: true
            reboot: true
            raw: {result: false}
        test_|-after_|-after_|-succeed_without_changes:
          changes: {}
          result: false
          comment: <text>
          __id__: after
    web2:
      status: changed
      retcode: 0
      raw_retcode: 2
      policy: staged
      reason: <text with> The firmware is staged.
      changed: true
      reboot: true
      revision: <text>
      returned: <number>
      results:
      - {id: flash, status: changed, policy: staged, reason: <text with> The firmware is staged., skipped: false, judged_earlier: true}
      return:
        cmd_|-flash_|-tool 10 staged_|-run:
          changes: {pid: <number>, retcode: 10, stdout: staged, stderr: ''}
          result: true
          comment: <text with> The firmware is staged.
          __reconcile__:
            status: changed
            policy: staged
            reason: <text with> The firmware is staged.
            changed: true
            reboot: true
            raw: {result: false}
          __id__: flash
        test_|-after_|-after_|-succeed_without_changes:
          changes: {}
          result: true
          comment: <text>
          __id__: after
  steps: []
  partial: false
  outputter: reconcile
dry run:
  jid: <jid>
  fun: state.apply
  status: drift
  retcode: 0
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
      return:
        test_|-edit_|-edit_|-succeed_with_changes:
          changes:
            testing: {old: Unchanged, new: Something pretended to change}
          result: null
          comment: <text>
          __id__: edit
  steps: []
  partial: false
  outputter: reconcile
mark of an old minion:
  jid: <jid>
  fun: state.apply
  status: changed
  retcode: 0
  root_cause: []
  policy: vendor
  reason: <text with> Nine means done.
  changed: true
  reboot: true
  settled: true
  summary: {changed: 1}
  outstanding: []
  args: []
  tgt: [old1]
  tgt_type: list
  user: <text>
  schedule: null
  ssh: false
  started: <time>
  notes: <texts>
  minions:
    old1:
      status: changed
      retcode: 0
      raw_retcode: 2
      policy: vendor
      reason: <text with> Nine means done.
      changed: true
      reboot: true
      revision: <text>
      returned: <number>
      results:
      - {id: old, status: changed, policy: vendor, reason: <text with> Nine means done., skipped: false, judged_earlier: true}
      return:
        cmd_|-old_|-vendor-tool_|-run:
          __id__: old
          result: true
          changes: {retcode: 9, stdout: '', stderr: ''}
          comment: <text with> Nine means done.
          __reconcile__:
            status: changed
            policy: vendor
            reason: <text with> Nine means done.
            changed: true
            reboot: true
            raw: {result: false}
  steps: []
  partial: false
  outputter: reconcile
busy:
  jid: <jid>
  fun: state.apply
  status: busy
  retcode: 4
  root_cause: []
  policy: null
  reason: <text>
  changed: false
  reboot: false
  settled: true
  summary: {busy: 1}
  outstanding: []
  args: []
  tgt: [old1]
  tgt_type: list
  user: <text>
  schedule: null
  ssh: false
  started: <time>
  notes: <texts>
  minions:
    old1:
      status: busy
      retcode: 1
      raw_retcode: 1
      policy: null
      reason: <text>
      changed: false
      reboot: false
      revision: <text>
      returned: <number>
      return: ['The function "state.apply" is running as PID 7 and was started at 2026, Jan 01 00:00:00.000000 with jid
          1']
  steps: []
  partial: false
  outputter: reconcile
crashed:
  jid: <jid>
  fun: x.y
  status: crashed
  retcode: 1
  root_cause: []
  policy: null
  reason: <text>
  changed: false
  reboot: false
  settled: true
  summary: {crashed: 1}
  outstanding: []
  args: []
  tgt: [old1]
  tgt_type: list
  user: <text>
  schedule: null
  ssh: false
  started: <time>
  notes: <texts>
  minions:
    old1: {status: crashed, retcode: 1, raw_retcode: 1, policy: null, reason: <text>, changed: false, reboot: false, revision: <text>,
      returned: <number>, return: 'The minion function caused an exception: Traceback (most recent call last):

        OSError'}
  steps: []
  partial: false
  outputter: reconcile
long return:
  jid: <jid>
  fun: x.y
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
  args: []
  tgt: [old1]
  tgt_type: list
  user: <text>
  schedule: null
  ssh: false
  started: <time>
  notes: <texts>
  minions:
    old1: {status: failed, retcode: 1, raw_retcode: 1, policy: null, reason: <text>, changed: false, reboot: false, revision: <text>,
      returned: <number>}
  steps: []
  partial: false
  outputter: reconcile
scheduled:
  jid: <jid>
  fun: x.y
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
  args: []
  tgt: null
  tgt_type: null
  user: null
  schedule: nightly
  ssh: false
  started: <time>
  notes: <texts>
  minions:
    old1: {status: failed, retcode: 1, raw_retcode: 1, policy: null, reason: <text>, changed: false, reboot: false, revision: <text>,
      returned: <number>, return: 'no'}
  steps: []
  partial: false
  outputter: reconcile
budget:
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
    old1: {status: ok, retcode: 0, raw_retcode: 0, policy: null, reason: null, changed: false, reboot: false, revision: <text>,
      returned: <number>, return: true}
  steps: []
  partial: false
  outputter: reconcile
orchestration:
  jid: <jid>
  fun: runner.state.orchestrate
  status: failed
  retcode: 1
  root_cause:
  - step: probe
    path: [nested, probe]
    status: failed
    minions: [web1]
    reason: <text>
  policy: null
  reason: <text>
  changed: true
  reboot: true
  settled: true
  summary: {failed: 1}
  outstanding: []
  args:
  - outer
  - {orchestration_jid: <jid>}
  tgt: null
  tgt_type: null
  user: <text>
  schedule: null
  ssh: false
  started: <time>
  notes: <texts>
  minions:
    lab_master:
      status: failed
      retcode: 1
      raw_retcode: 1
      policy: null
      reason: <text>
      changed: true
      reboot: true
      revision: <text>
      returned: <number>
      results:
      - {id: nested, status: failed, policy: null, reason: <text>, skipped: false, judged_earlier: true}
      - {id: announce, status: failed, policy: null, reason: <text>, skipped: true, judged_earlier: false}
      - {id: deploy, status: changed, policy: staged, reason: <text with> The firmware is staged., skipped: false, judged_earlier: true}
      - {id: excused, status: warning, policy: 'builtin:step-result', reason: <text>, skipped: false, judged_earlier: true}
  steps:
  - jids: [<jid>]
    minions:
      web1: {status: changed, policy: staged, reason: <text with> The firmware is staged., changed: true, reboot: true,
        raw_retcode: 2}
    skipped: false
    state: salt.state
    id: deploy
    name: deploy
    sls: outer
    fail_minions: []
    allow_fail: 0
    expect_minions: true
    status: changed
    policy: staged
    reason: <text with> The firmware is staged.
    changed: true
    reboot: true
    statuses: [changed]
    started: <number>
    duration: <number>
    attempts: 1
    ran: true
    steps: []
  - jids: [<jid>]
    minions:
      web1: {status: ok, policy: own, reason: <text with> Seven is fine on this host., changed: false, reboot: false,
        raw_retcode: 7}
      web2: {status: failed, policy: null, reason: <text>, changed: false, reboot: false, raw_retcode: 7, allowed: true}
    skipped: false
    state: salt.function
    id: excused
    name: cmd.run_all
    sls: outer
    fail_minions: [web2]
    allow_fail: 0
    expect_minions: true
    status: warning
    policy: builtin:step-result
    reason: <text>
    changed: false
    reboot: false
    statuses: [failed, ok]
    started: <number>
    duration: <number>
    attempts: 1
    ran: true
    steps: []
  - jids: [<jid>]
    minions: {}
    skipped: false
    state: salt.runner
    id: nested
    name: state.orchestrate
    sls: outer
    fail_minions: []
    allow_fail: 0
    expect_minions: true
    status: failed
    policy: null
    reason: <text>
    changed: false
    reboot: false
    statuses: [failed]
    started: <number>
    duration: <number>
    attempts: 1
    ran: true
    steps:
    - jids: [<jid>]
      minions:
        web1: {status: failed, policy: null, reason: <text>, changed: false, reboot: false, raw_retcode: 4}
      skipped: false
      state: salt.function
      id: probe
      name: cmd.run_all
      sls: inner
      fail_minions: []
      allow_fail: 0
      expect_minions: true
      status: failed
      policy: null
      reason: <text>
      changed: false
      reboot: false
      statuses: [failed]
      started: <number>
      duration: <number>
      attempts: 1
      ran: true
      steps: []
  - jids: []
    minions: {}
    skipped: true
    state: test.succeed_without_changes
    id: announce
    name: announce
    sls: outer
    ran: false
    status: failed
    policy: null
    reason: <text>
    changed: false
    reboot: false
    steps: []
  partial: false
  outputter: reconcile
offline minion:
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
  summary: {offline: 1}
  outstanding: []
  args: []
  tgt: [dead1]
  tgt_type: list
  user: <text>
  schedule: null
  ssh: false
  started: <time>
  notes: <texts>
  minions:
    dead1: {status: offline, retcode: null, raw_retcode: null, policy: null, reason: <text>, changed: false, reboot: false,
      revision: null, returned: null, return: null}
  steps: []
  partial: false
  outputter: reconcile
late return:
  jid: <jid>
  fun: test.ping
  status: ok
  retcode: 0
  root_cause: []
  policy: null
  reason: null
  changed: false
  reboot: false
  settled: true
  summary: {ok: 1}
  outstanding: []
  args: []
  tgt: [old1]
  tgt_type: list
  user: <text>
  schedule: null
  ssh: false
  started: <time>
  notes: <texts>
  minions:
    old1:
      status: ok
      retcode: 0
      raw_retcode: 0
      policy: null
      reason: null
      changed: false
      reboot: false
      revision: <text>
      returned: <number>
      history:
      - {status: offline, reason: <text>, at: <time>}
      - {status: ok, reason: null, at: <time>}
      return: true
  steps: []
  partial: false
  outputter: reconcile
lost job:
  jid: <jid>
  fun: old.die
  status: lost
  retcode: 3
  root_cause: []
  policy: null
  reason: <text>
  changed: false
  reboot: false
  settled: true
  summary: {lost: 1}
  outstanding: []
  args: []
  tgt: web1
  tgt_type: glob
  user: <text>
  schedule: null
  ssh: false
  started: <time>
  notes: <texts>
  minions:
    web1: {status: lost, retcode: null, raw_retcode: null, policy: null, reason: <text>, changed: false, reboot: false,
      revision: null, returned: null, return: null}
  steps: []
  partial: false
  outputter: reconcile
forgiven, raw:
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
  summary: {warning: 1}
  outstanding: []
  args: [tool 3 no rows]
  tgt: web1
  tgt_type: glob
  user: <text>
  schedule: null
  ssh: false
  started: <time>
  notes: <texts>
  minions:
    web1:
      status: warning
      retcode: 3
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
compound, raw:
  jid: <jid>
  fun: [test.echo, cmd.run_all]
  status: warning
  retcode: 0
  root_cause: []
  policy: no-rows
  reason: <text with> There were no sales.
  changed: false
  reboot: false
  settled: true
  summary: {warning: 1}
  outstanding: []
  args:
  - [hello]
  - [tool 3 no rows]
  tgt: web1
  tgt_type: glob
  user: <text>
  schedule: null
  ssh: false
  started: <time>
  notes: <texts>
  minions:
    web1:
      status: warning
      retcode: {test.echo: 0, cmd.run_all: 3}
      raw_retcode: {test.echo: 0, cmd.run_all: 3}
      policy: no-rows
      reason: <text with> There were no sales.
      changed: false
      reboot: false
      revision: <text>
      returned: <number>
      results:
      - {id: cmd.run_all, status: warning, policy: no-rows, reason: <text with> There were no sales., skipped: false,
        judged_earlier: false}
      return:
        test.echo: hello
        cmd.run_all: {pid: <number>, retcode: 3, stdout: no rows, stderr: ''}
  steps: []
  partial: false
  outputter: reconcile
state run, raw:
  jid: <jid>
  fun: state.apply
  status: changed
  retcode: 0
  root_cause: []
  policy: staged
  reason: <text with> The firmware is staged.
  changed: true
  reboot: true
  settled: true
  summary: {changed: 1}
  outstanding: []
  args: [firmware]
  tgt: web1
  tgt_type: glob
  user: <text>
  schedule: null
  ssh: false
  started: <time>
  notes: <texts>
  minions:
    web1:
      status: changed
      retcode: 2
      raw_retcode: 2
      policy: staged
      reason: <text with> The firmware is staged.
      changed: true
      reboot: true
      revision: <text>
      returned: <number>
      results:
      - {id: flash, status: changed, policy: staged, reason: <text with> The firmware is staged., skipped: false, judged_earlier: false}
      return:
        cmd_|-flash_|-tool 10 staged_|-run:
          changes: {pid: <number>, retcode: 10, stdout: staged, stderr: ''}
          result: false
          comment: <text>
          __id__: flash
        test_|-note_|-note_|-succeed_without_changes:
          changes: {}
          result: true
          comment: <text>
          __id__: note
  steps: []
  partial: false
  outputter: reconcile
skipped work and minion side, raw:
  jid: <jid>
  fun: state.apply
  status: failed
  retcode: 1
  root_cause: []
  policy: staged
  reason: <text>
  changed: true
  reboot: true
  settled: true
  summary: {changed: 1, failed: 1}
  outstanding: []
  args: [chain]
  tgt: web*
  tgt_type: glob
  user: <text>
  schedule: null
  ssh: false
  started: <time>
  notes: <texts>
  minions:
    web1:
      status: failed
      retcode: 2
      raw_retcode: 2
      policy: staged
      reason: <text>
      changed: true
      reboot: true
      revision: <text>
      returned: <number>
      results:
      - {id: flash, status: failed, policy: staged, reason: <text>, skipped: false, judged_earlier: false}
      - {id: after, status: failed, policy: null, reason: <text>, skipped: true, judged_earlier: false}
      return:
        cmd_|-flash_|-tool 10 staged_|-run:
          changes: {pid: <number>, retcode: 10, stdout: staged, stderr: ''}
          result: false
          comment: <text>
          __id__: flash
        test_|-after_|-after_|-succeed_without_changes:
          changes: {}
          result: false
          comment: <text>
          __id__: after
    web2:
      status: changed
      retcode: 2
      raw_retcode: 2
      policy: staged
      reason: <text with> The firmware is staged.
      changed: true
      reboot: true
      revision: <text>
      returned: <number>
      results:
      - {id: flash, status: changed, policy: staged, reason: <text with> The firmware is staged., skipped: false, judged_earlier: true}
      return:
        cmd_|-flash_|-tool 10 staged_|-run:
          changes: {pid: <number>, retcode: 10, stdout: staged, stderr: ''}
          result: false
          comment: <text>
          __id__: flash
        test_|-after_|-after_|-succeed_without_changes:
          changes: {}
          result: true
          comment: <text>
          __id__: after
  steps: []
  partial: false
  outputter: reconcile
mark of an old minion, raw:
  jid: <jid>
  fun: state.apply
  status: changed
  retcode: 0
  root_cause: []
  policy: vendor
  reason: <text with> Nine means done.
  changed: true
  reboot: true
  settled: true
  summary: {changed: 1}
  outstanding: []
  args: []
  tgt: [old1]
  tgt_type: list
  user: <text>
  schedule: null
  ssh: false
  started: <time>
  notes: <texts>
  minions:
    old1:
      status: changed
      retcode: 2
      raw_retcode: 2
      policy: vendor
      reason: <text with> Nine means done.
      changed: true
      reboot: true
      revision: <text>
      returned: <number>
      results:
      - {id: old, status: changed, policy: vendor, reason: <text with> Nine means done., skipped: false, judged_earlier: true}
      return:
        cmd_|-old_|-vendor-tool_|-run:
          __id__: old
          result: false
          changes: {retcode: 9, stdout: '', stderr: ''}
          comment: <text>
  steps: []
  partial: false
  outputter: reconcile
