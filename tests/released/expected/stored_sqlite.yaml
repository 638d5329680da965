# Recorded from commit 3ccae41 by record.py.
passed:
  jid: '20261225222621313698'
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
  user: root
  schedule: null
  ssh: false
  started: '2026-12-25T22:26:21.314+00:00'
  notes: <texts>
  minions:
    web1: {status: ok, retcode: 0, raw_retcode: 0, policy: null, reason: null, changed: false, reboot: false, revision: 59600dc0e08d+71534f69abb8,
      returned: 1798237581.838, return: null}
    web2: {status: ok, retcode: 0, raw_retcode: 0, policy: null, reason: null, changed: false, reboot: false, revision: 59600dc0e08d,
      returned: 1798237581.833, return: null}
  steps: []
  partial: false
  outputter: reconcile
failed:
  jid: '20261225222621933499'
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
  user: root
  schedule: null
  ssh: false
  started: '2026-12-25T22:26:21.934+00:00'
  notes: <texts>
  minions:
    web1:
      status: failed
      retcode: 4
      raw_retcode: 4
      policy: null
      reason: 'The command exited 4: broken'
      changed: false
      reboot: false
      revision: 59600dc0e08d+71534f69abb8
      returned: 1798237582.31
      return: {pid: 30120, retcode: 4, stdout: broken, stderr: ''}
  steps: []
  partial: false
  outputter: reconcile
forgiven:
  jid: '20261225222622355869'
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
  user: root
  schedule: null
  ssh: false
  started: '2026-12-25T22:26:22.357+00:00'
  notes: <texts>
  minions:
    web1:
      status: warning
      retcode: 0
      raw_retcode: 3
      policy: no-rows
      reason: There were no sales.
      changed: false
      reboot: false
      revision: 59600dc0e08d+71534f69abb8
      returned: 1798237582.884
      return: {pid: 30153, retcode: 3, stdout: no rows, stderr: ''}
  steps: []
  partial: false
  outputter: reconcile
turned red:
  jid: '20261225222622931072'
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
  user: root
  schedule: null
  ssh: false
  started: '2026-12-25T22:26:22.935+00:00'
  notes: <texts>
  minions:
    web1: {status: failed, retcode: 1, raw_retcode: 0, policy: lists-errors, reason: It lists what it could not read.,
      changed: false, reboot: false, revision: 59600dc0e08d+71534f69abb8, returned: 1798237583.396, return: sda is unreadable}
  steps: []
  partial: false
  outputter: reconcile
policy of a minion:
  jid: '20261225222623461045'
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
  user: root
  schedule: null
  ssh: false
  started: '2026-12-25T22:26:23.461+00:00'
  notes: <texts>
  minions:
    web1:
      status: ok
      retcode: 0
      raw_retcode: 7
      policy: own
      reason: Seven is fine on this host.
      changed: false
      reboot: false
      revision: 59600dc0e08d+71534f69abb8
      returned: 1798237583.943
      return: {pid: 30208, retcode: 7, stdout: odd, stderr: ''}
    web2:
      status: failed
      retcode: 7
      raw_retcode: 7
      policy: null
      reason: 'The command exited 7: odd'
      changed: false
      reboot: false
      revision: 59600dc0e08d
      returned: 1798237584.014
      return: {pid: 30207, retcode: 7, stdout: odd, stderr: ''}
  steps: []
  partial: false
  outputter: reconcile
audited:
  jid: '20261225222624054632'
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
  user: root
  schedule: null
  ssh: false
  started: '2026-12-25T22:26:24.062+00:00'
  notes: <texts>
  minions:
    web1:
      status: failed
      retcode: 5
      raw_retcode: 5
      policy: null
      reason: 'The command exited 5: odd'
      changed: false
      reboot: false
      revision: 59600dc0e08d+71534f69abb8
      returned: 1798237584.594
      audit: {status: ok, policy: on-trial, reason: <text with> Five may be harmless., changed: false, reboot: false}
      return: {pid: 30237, retcode: 5, stdout: odd, stderr: ''}
  steps: []
  audit: {status: ok, policy: on-trial, reason: <text with> Five may be harmless.}
  partial: false
  outputter: reconcile
preset:
  jid: '20261225222624647718'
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
  user: root
  schedule: null
  ssh: false
  started: '2026-12-25T22:26:24.648+00:00'
  notes: <texts>
  minions:
    web1:
      status: warning
      retcode: 0
      raw_retcode: 24
      policy: preset:rsync
      reason: Some source files vanished before rsync could copy them.
      changed: false
      reboot: false
      revision: 59600dc0e08d+71534f69abb8
      returned: 1798237585.102
      return: {pid: 30257, retcode: 24, stdout: '', stderr: 'file has vanished: a'}
  steps: []
  partial: false
  outputter: reconcile
built-in rule:
  jid: '20261225222625195343'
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
  user: root
  schedule: null
  ssh: false
  started: '2026-12-25T22:26:25.195+00:00'
  notes: <texts>
  minions:
    web1: {status: failed, retcode: 1, raw_retcode: 0, policy: 'builtin:file-transfer', reason: The file was not transferred.,
      changed: false, reboot: false, revision: 59600dc0e08d+71534f69abb8, returned: 1798237585.962, return: ''}
  steps: []
  partial: false
  outputter: reconcile
secret argument:
  jid: '20261225222626031695'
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
  user: root
  schedule: null
  ssh: false
  started: '2026-12-25T22:26:26.032+00:00'
  notes: <texts>
  minions:
    web1:
      status: failed
      retcode: 4
      raw_retcode: 4
      policy: null
      reason: 'The command exited 4: broken'
      changed: false
      reboot: false
      revision: 59600dc0e08d+71534f69abb8
      returned: 1798237586.936
      return: {pid: 30367, retcode: 4, stdout: broken, stderr: ''}
  steps: []
  partial: false
  outputter: reconcile
compound:
  jid: '20261225222626969995'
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
  user: root
  schedule: null
  ssh: false
  started: '2026-12-25T22:26:26.970+00:00'
  notes: <texts>
  minions:
    web1:
      status: warning
      retcode: {test.echo: 0, cmd.run_all: 0}
      raw_retcode: {test.echo: 0, cmd.run_all: 3}
      policy: no-rows
      reason: There were no sales.
      changed: false
      reboot: false
      revision: 59600dc0e08d+71534f69abb8
      returned: 1798237587.556
      results:
      - {id: cmd.run_all, status: warning, policy: no-rows, reason: <text with> There were no sales., skipped: false,
        judged_earlier: false}
      return:
        test.echo: hello
        cmd.run_all: {pid: 30401, retcode: 3, stdout: no rows, stderr: ''}
  steps: []
  partial: false
  outputter: reconcile
state run:
  jid: '20261225222627637300'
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
  user: root
  schedule: null
  ssh: false
  started: '2026-12-25T22:26:27.637+00:00'
  notes: <texts>
  minions:
    web1:
      status: changed
      retcode: 0
      raw_retcode: 2
      policy: staged
      reason: The firmware is staged.
      changed: true
      reboot: true
      revision: 59600dc0e08d+71534f69abb8
      returned: 1798237590.074
      results:
      - {id: flash, status: changed, policy: staged, reason: <text with> The firmware is staged., skipped: false, judged_earlier: false}
      return:
        cmd_|-flash_|-tool 10 staged_|-run:
          name: tool 10 staged
          changes: {pid: 30508, retcode: 10, stdout: staged, stderr: ''}
          result: true
          comment: 'Command "tool 10 staged" run

            Reconciled as changed by staged: The firmware is staged.'
          __sls__: firmware
          __run_num__: 0
          start_time: '22:26:29.960740'
          duration: 47.553
          __id__: flash
          __reconcile__:
            status: changed
            policy: staged
            reason: The firmware is staged.
            changed: true
            reboot: true
            raw: {result: false}
        test_|-note_|-note_|-succeed_without_changes:
          name: note
          changes: {}
          result: true
          comment: Success!
          __sls__: firmware
          __run_num__: 1
          start_time: '22:26:30.009499'
          duration: 0.255
          __id__: note
  steps: []
  partial: false
  outputter: reconcile
skipped work and minion side:
  jid: '20261225222630143045'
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
  user: root
  schedule: null
  ssh: false
  started: '2026-12-25T22:26:30.168+00:00'
  notes: <texts>
  minions:
    web1:
      status: failed
      retcode: 2
      raw_retcode: 2
      policy: staged
      reason: State flash (cmd.run) would be changed by staged, but after did not run because of it. The minion side would
        have carried on.
      changed: true
      reboot: true
      revision: 59600dc0e08d+71534f69abb8
      returned: 1798237592.572
      results:
      - {id: flash, status: failed, policy: staged, reason: <text>, skipped: false, judged_earlier: false}
      - {id: after, status: failed, policy: null, reason: <text>, skipped: true, judged_earlier: false}
      return:
        cmd_|-flash_|-tool 10 staged_|-run:
          name: tool 10 staged
          changes: {pid: 30725, retcode: 10, stdout: staged, stderr: ''}
          result: false
          comment: 'Command "tool 10 staged" run

            Reconciled as failed by staged: State flash (cmd.run) would be changed by staged, but after did not run because
            of it. The minion side would have carried on.'
          __sls__: chain
          __run_num__: 0
          start_time: '22:26:32.478434'
          duration: 30.164
          __id__: flash
          __reconcile__:
            status: failed
            policy: staged
            reason: State flash (cmd.run) would be changed by staged, but after did not run because of it. The minion
              side would have carried on.
            changed: true
            reboot: true
            raw: {result: false}
        test_|-after_|-after_|-succeed_without_changes:
          changes: {}
          result: false
          duration: 0.02
          start_time: '22:26:32.520024'
          comment: 'One or more requisite failed: chain.flash'
          __state_ran__: false
          __run_num__: 1
          __sls__: chain
          __id__: after
          name: after
    web2:
      status: changed
      retcode: 0
      raw_retcode: 2
      policy: staged
      reason: The firmware is staged.
      changed: true
      reboot: true
      revision: 59600dc0e08d
      returned: 1798237592.937
      results:
      - {id: flash, status: changed, policy: staged, reason: <text with> The firmware is staged., skipped: false, judged_earlier: true}
      return:
        cmd_|-flash_|-tool 10 staged_|-run:
          name: tool 10 staged
          changes: {pid: 30724, retcode: 10, stdout: staged, stderr: ''}
          result: true
          comment: 'Command "tool 10 staged" run

            Reconciled as changed by staged: The firmware is staged.'
          __reconcile__:
            status: changed
            policy: staged
            reason: The firmware is staged.
            changed: true
            reboot: true
            raw: {result: false}
          __sls__: chain
          __run_num__: 0
          start_time: '22:26:32.281647'
          duration: 545.687
          __id__: flash
        test_|-after_|-after_|-succeed_without_changes:
          name: after
          changes: {}
          result: true
          comment: Success!
          __sls__: chain
          __run_num__: 1
          start_time: '22:26:32.849038'
          duration: 0.573
          __id__: after
  steps: []
  partial: false
  outputter: reconcile
dry run:
  jid: '20261225222633005230'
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
  user: root
  schedule: null
  ssh: false
  started: '2026-12-25T22:26:33.006+00:00'
  notes: <texts>
  minions:
    web1:
      status: drift
      retcode: 0
      raw_retcode: 0
      policy: null
      reason: 'State edit (test.succeed_with_changes) would change: If we weren''t testing, this would be successful with
        changes'
      changed: false
      reboot: false
      revision: 59600dc0e08d+71534f69abb8
      returned: 1798237594.93
      results:
      - {id: edit, status: drift, policy: null, reason: <text>, skipped: false, judged_earlier: false}
      return: null
  steps: []
  partial: false
  outputter: reconcile
mark of an old minion:
  jid: '20261225222634985502'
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
  user: root
  schedule: null
  ssh: false
  started: '2026-12-25T22:26:34.986+00:00'
  notes: <texts>
  minions:
    old1:
      status: changed
      retcode: 0
      raw_retcode: 2
      policy: vendor
      reason: Nine means done.
      changed: true
      reboot: true
      revision: 59600dc0e08d
      returned: 1798237595.947
      results:
      - {id: old, status: changed, policy: vendor, reason: <text with> Nine means done., skipped: false, judged_earlier: true}
      return:
        cmd_|-old_|-vendor-tool_|-run:
          __id__: old
          __sls__: old
          __run_num__: 0
          name: vendor-tool
          result: true
          changes: {retcode: 9, stdout: '', stderr: ''}
          comment: 'Command "vendor-tool" run

            Reconciled as changed by vendor: Nine means done.'
          __reconcile__:
            status: changed
            policy: vendor
            reason: Nine means done.
            changed: true
            reboot: true
            raw: {result: false}
  steps: []
  partial: false
  outputter: reconcile
busy:
  jid: '20261225222636058105'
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
  user: root
  schedule: null
  ssh: false
  started: '2026-12-25T22:26:36.059+00:00'
  notes: <texts>
  minions:
    old1:
      status: busy
      retcode: 1
      raw_retcode: 1
      policy: null
      reason: Nothing ran, because state.apply (job 1) holds the state lock. It is safe to retry.
      changed: false
      reboot: false
      revision: 59600dc0e08d
      returned: 1798237596.178
      return: ['The function "state.apply" is running as PID 7 and was started at 2026, Jan 01 00:00:00.000000 with jid
          1']
  steps: []
  partial: false
  outputter: reconcile
crashed:
  jid: '20261225222636284608'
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
  user: root
  schedule: null
  ssh: false
  started: '2026-12-25T22:26:36.290+00:00'
  notes: <texts>
  minions:
    old1: {status: crashed, retcode: 1, raw_retcode: 1, policy: null, reason: x.y raised OSError. What it did before that
        is not known., changed: false, reboot: false, revision: 59600dc0e08d, returned: 1798237596.422, return: 'The minion
        function caused an exception: Traceback (most recent call last):

        OSError'}
  steps: []
  partial: false
  outputter: reconcile
long return:
  jid: '20261225222636549569'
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
  user: root
  schedule: null
  ssh: false
  started: '2026-12-25T22:26:36.550+00:00'
  notes: <texts>
  minions:
    old1:
      status: failed
      retcode: 1
      raw_retcode: 1
      policy: null
      reason: x.y failed with retcode 1.
      changed: false
      reboot: false
      revision: 59600dc0e08d
      returned: 1798237596.681
      return:
        lines: [Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe,
          Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe,
          Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe,
          Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe,
          Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe,
          Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe,
          Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe,
          Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe,
          Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe,
          Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe,
          Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe,
          Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe,
          Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe, Größe]
  steps: []
  partial: false
  outputter: reconcile
scheduled:
  jid: '20261225222636750265'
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
  started: '2026-12-25T22:26:36.790+00:00'
  notes: <texts>
  minions:
    old1: {status: failed, retcode: 1, raw_retcode: 1, policy: null, reason: 'x.y failed with retcode 1: no', changed: false,
      reboot: false, revision: 59600dc0e08d, returned: 1798237596.79, return: 'no'}
  steps: []
  partial: false
  outputter: reconcile
budget:
  jid: '20261225222636925822'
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
  user: root
  schedule: null
  ssh: false
  started: '2026-12-25T22:26:36.926+00:00'
  notes: <texts>
  minions:
    dead1: {status: offline, retcode: null, raw_retcode: null, policy: null, reason: 'It sent no return, and answered
        no probe for 5 seconds.', changed: false, reboot: false, revision: null, returned: null, within_budget: true,
      return: null}
    old1: {status: ok, retcode: 0, raw_retcode: 0, policy: null, reason: null, changed: false, reboot: false, revision: 59600dc0e08d,
      returned: 1798237597.066, return: null}
  steps: []
  partial: false
  outputter: reconcile
orchestration:
  jid: '20261225222637160032'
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
  - {orchestration_jid: '20261225222637160032'}
  tgt: null
  tgt_type: null
  user: root
  schedule: null
  ssh: false
  started: '2026-12-25T22:26:38.402+00:00'
  notes: <texts>
  minions:
    lab_master:
      status: failed
      retcode: 1
      raw_retcode: 1
      policy: null
      reason: 'Step nested: web1: The command exited 4: broken.'
      changed: true
      reboot: true
      revision: 59600dc0e08d
      returned: 1798237606.248
      results:
      - {id: nested, status: failed, policy: null, reason: <text>, skipped: false, judged_earlier: true}
      - {id: announce, status: failed, policy: null, reason: <text>, skipped: true, judged_earlier: false}
      - {id: deploy, status: changed, policy: staged, reason: <text with> The firmware is staged., skipped: false, judged_earlier: true}
      - {id: excused, status: warning, policy: 'builtin:step-result', reason: <text>, skipped: false, judged_earlier: true}
      return:
        data:
          lab_master:
            salt_|-deploy_|-deploy_|-state:
              name: deploy
              changes:
                out: highstate
                ret:
                  web1:
                    cmd_|-flash_|-tool 10 staged_|-run:
                      name: tool 10 staged
                      changes: {pid: 31433, retcode: 10, stdout: staged, stderr: ''}
                      result: true
                      comment: 'Command "tool 10 staged" run

                        Reconciled as changed by staged: The firmware is staged.'
                      __sls__: firmware
                      __run_num__: 0
                      start_time: '22:26:42.257021'
                      duration: 55.82
                      __id__: flash
                      __reconcile__:
                        status: changed
                        policy: staged
                        reason: The firmware is staged.
                        changed: true
                        reboot: true
                        raw: {result: false}
                    test_|-note_|-note_|-succeed_without_changes:
                      name: note
                      changes: {}
                      result: true
                      comment: Success!
                      __sls__: firmware
                      __run_num__: 1
                      start_time: '22:26:42.314037'
                      duration: 0.267
                      __id__: note
              comment: 'States ran successfully. Updating web1.

                Reconciled as changed by staged: The firmware is staged.'
              result: true
              __jid__: '20261225222640239317'
              __reconcile__:
                status: changed
                policy: staged
                reason: The firmware is staged.
                changed: true
                reboot: true
                raw: {result: true}
              __sls__: outer
              __run_num__: 0
              start_time: '22:26:39.729149'
              duration: 2825.738
              __id__: deploy
            salt_|-excused_|-cmd.run_all_|-function:
              name: cmd.run_all
              changes:
                ret:
                  web1: {pid: 31547, retcode: 7, stdout: odd, stderr: ''}
                  web2: {pid: 31549, retcode: 7, stdout: odd, stderr: ''}
              comment: 'Running function cmd.run_all failed on minions: web2 Function cmd.run_all ran on web1, web2.

                Reconciled as warning by builtin:step-result: fail_minions allows web2 to fail.'
              result: true
              __jid__: '20261225222642768696'
              __reconcile__:
                status: warning
                policy: builtin:step-result
                reason: fail_minions allows web2 to fail.
                changed: false
                reboot: false
                raw: {result: false}
              __sls__: outer
              __run_num__: 1
              start_time: '22:26:42.555053'
              duration: 1182.935
              __id__: excused
            salt_|-nested_|-state.orchestrate_|-runner:
              name: state.orchestrate
              changes:
                return:
                  data:
                    lab_master:
                      salt_|-probe_|-cmd.run_all_|-function:
                        name: cmd.run_all
                        changes:
                          ret:
                            web1: {pid: 31752, retcode: 4, stdout: broken, stderr: ''}
                        comment: 'Running function cmd.run_all failed on minions: web1 Function cmd.run_all ran on web1.

                          Reconciled as failed: web1: The command exited 4: broken.'
                        result: false
                        __jid__: '20261225222645430957'
                        __reconcile__:
                          status: failed
                          policy: null
                          reason: 'web1: The command exited 4: broken.'
                          changed: false
                          reboot: false
                          raw: {result: false}
                        __sls__: inner
                        __run_num__: 0
                        start_time: '22:26:45.178306'
                        duration: 918.991
                        __id__: probe
                  outputter: highstate
                  retcode: 1
              result: false
              comment: 'Runner function ''state.orchestrate'' failed.

                Reconciled as failed: web1: The command exited 4: broken.'
              __jid__: '20261225222643958496'
              __reconcile__:
                status: failed
                policy: null
                reason: 'web1: The command exited 4: broken.'
                changed: false
                reboot: false
                raw: {result: false}
              __sls__: outer
              __run_num__: 2
              start_time: '22:26:43.738180'
              duration: 2482.376
              __id__: nested
            test_|-announce_|-announce_|-succeed_without_changes:
              changes: {}
              result: false
              duration: 0.028
              start_time: '22:26:46.222012'
              comment: 'One or more requisite failed: outer.nested'
              __state_ran__: false
              __run_num__: 3
              __sls__: outer
              __id__: announce
              name: announce
        outputter: highstate
        retcode: 1
  steps:
  - jids: ['20261225222640239317']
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
    started: 1798237599.798
    duration: 2.757
    attempts: 1
    ran: true
    steps: []
  - jids: ['20261225222642768696']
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
    started: 1798237602.579
    duration: 1.158
    attempts: 1
    ran: true
    steps: []
  - jids: ['20261225222643958496']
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
    started: 1798237603.739
    duration: 2.482
    attempts: 1
    ran: true
    steps:
    - jids: ['20261225222645430957']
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
      started: 1798237605.179
      duration: 0.918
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
  jid: '20261225222620970222'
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
  user: root
  schedule: null
  ssh: false
  started: '2026-12-25T22:26:20.971+00:00'
  notes: <texts>
  minions:
    dead1: {status: offline, retcode: null, raw_retcode: null, policy: null, reason: 'It sent no return, and answered
        no probe for 5 seconds.', changed: false, reboot: false, revision: null, returned: null, return: null}
  steps: []
  partial: false
  outputter: reconcile
late return:
  jid: '20261225222621097105'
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
  user: root
  schedule: null
  ssh: false
  started: '2026-12-25T22:26:21.098+00:00'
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
      revision: 59600dc0e08d
      returned: 1798237607.675
      history:
      - {status: offline, reason: <text>, at: '2026-12-25T22:26:32.430+00:00'}
      - {status: ok, reason: null, at: '2026-12-25T22:26:47.675+00:00'}
      return: null
  steps: []
  partial: false
  outputter: reconcile
lost job:
  jid: '20261225222621208869'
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
  user: root
  schedule: null
  ssh: false
  started: '2026-12-25T22:26:21.209+00:00'
  notes: <texts>
  minions:
    web1: {status: lost, retcode: null, raw_retcode: null, policy: null, reason: 'It answers, does not have the job, and
        sent no return: the job never reached it, the job''s process died, or its return could not be serialised. The
        minion''s log may say which.', changed: false, reboot: false, revision: null, returned: null, return: null}
  steps: []
  partial: false
  outputter: reconcile
'in the journal: state run':
  jid: '20261225222649941663'
  fun: state.apply
  status: changed
  retcode: 0
  root_cause: []
  policy: staged
  reason: <text with> The firmware is staged.
  changed: true
  reboot: true
  settled: true
  summary: {changed: 2}
  outstanding: []
  args: [firmware]
  tgt: web*
  tgt_type: glob
  user: root
  schedule: null
  ssh: false
  started: '2026-12-25T22:26:49.942+00:00'
  notes: <texts>
  minions:
    web1:
      status: changed
      retcode: 0
      raw_retcode: 2
      policy: staged
      reason: The firmware is staged.
      changed: true
      reboot: true
      revision: 59600dc0e08d+71534f69abb8
      returned: 1798237612.958
      results:
      - {id: flash, status: changed, policy: staged, reason: <text with> The firmware is staged., skipped: false, judged_earlier: false}
      return:
        cmd_|-flash_|-tool 10 staged_|-run:
          name: tool 10 staged
          changes: {pid: 32625, retcode: 10, stdout: staged, stderr: ''}
          result: true
          comment: 'Command "tool 10 staged" run

            Reconciled as changed by staged: The firmware is staged.'
          __sls__: firmware
          __run_num__: 0
          start_time: '22:26:52.806320'
          duration: 52.079
          __id__: flash
          __reconcile__:
            status: changed
            policy: staged
            reason: The firmware is staged.
            changed: true
            reboot: true
            raw: {result: false}
        test_|-note_|-note_|-succeed_without_changes:
          name: note
          changes: {}
          result: true
          comment: Success!
          __sls__: firmware
          __run_num__: 1
          start_time: '22:26:52.864108'
          duration: 0.322
          __id__: note
    web2:
      status: changed
      retcode: 0
      raw_retcode: 2
      policy: staged
      reason: The firmware is staged.
      changed: true
      reboot: true
      revision: 59600dc0e08d
      returned: 1798237613.304
      results:
      - {id: flash, status: changed, policy: staged, reason: <text with> The firmware is staged., skipped: false, judged_earlier: true}
      return:
        cmd_|-flash_|-tool 10 staged_|-run:
          name: tool 10 staged
          changes: {pid: 32642, retcode: 10, stdout: staged, stderr: ''}
          result: true
          comment: 'Command "tool 10 staged" run

            Reconciled as changed by staged: The firmware is staged.'
          __reconcile__:
            status: changed
            policy: staged
            reason: The firmware is staged.
            changed: true
            reboot: true
            raw: {result: false}
          __sls__: firmware
          __run_num__: 0
          start_time: '22:26:52.798217'
          duration: 430.097
          __id__: flash
        test_|-note_|-note_|-succeed_without_changes:
          name: note
          changes: {}
          result: true
          comment: Success!
          __sls__: firmware
          __run_num__: 1
          start_time: '22:26:53.237441'
          duration: 0.544
          __id__: note
  steps: []
  partial: false
  outputter: reconcile
'in the journal: failed':
  jid: '20261225222653351567'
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
  user: root
  schedule: null
  ssh: false
  started: '2026-12-25T22:26:53.360+00:00'
  notes: <texts>
  minions:
    web1:
      status: failed
      retcode: 4
      raw_retcode: 4
      policy: null
      reason: 'The command exited 4: broken'
      changed: false
      reboot: false
      revision: 59600dc0e08d+71534f69abb8
      returned: 1798237613.797
      return: {pid: 32715, retcode: 4, stdout: broken, stderr: ''}
  steps: []
  partial: false
  outputter: reconcile
'in the journal: orchestration':
  jid: '20261225222653831848'
  fun: runner.state.orchestrate
  status: failed
  retcode: 1
  root_cause:
  - step: probe
    path: [probe]
    status: failed
    minions: [web1]
    reason: <text>
  policy: null
  reason: <text>
  changed: false
  reboot: false
  settled: true
  summary: {failed: 1}
  outstanding: []
  args:
  - inner
  - {orchestration_jid: '20261225222653831848'}
  tgt: null
  tgt_type: null
  user: root
  schedule: null
  ssh: false
  started: '2026-12-25T22:26:55.426+00:00'
  notes: <texts>
  minions:
    lab_master:
      status: failed
      retcode: 1
      raw_retcode: 1
      policy: null
      reason: 'Step probe: web1: The command exited 4: broken.'
      changed: false
      reboot: false
      revision: 59600dc0e08d
      returned: 1798237617.603
      results:
      - {id: probe, status: failed, policy: null, reason: <text>, skipped: false, judged_earlier: true}
      return:
        data:
          lab_master:
            salt_|-probe_|-cmd.run_all_|-function:
              name: cmd.run_all
              changes:
                ret:
                  web1: {pid: 577, retcode: 4, stdout: broken, stderr: ''}
              comment: 'Running function cmd.run_all failed on minions: web1 Function cmd.run_all ran on web1.

                Reconciled as failed: web1: The command exited 4: broken.'
              result: false
              __jid__: '20261225222657211937'
              __reconcile__:
                status: failed
                policy: null
                reason: 'web1: The command exited 4: broken.'
                changed: false
                reboot: false
                raw: {result: false}
              __sls__: inner
              __run_num__: 0
              start_time: '22:26:57.067714'
              duration: 518.793
              __id__: probe
        outputter: highstate
        retcode: 1
  steps:
  - jids: ['20261225222657211937']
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
    started: 1798237617.084
    duration: 0.501
    attempts: 1
    ran: true
    steps: []
  partial: false
  outputter: reconcile
forgiven, raw:
  jid: '20261225222622355869'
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
  user: root
  schedule: null
  ssh: false
  started: '2026-12-25T22:26:22.357+00:00'
  notes: <texts>
  minions:
    web1:
      status: warning
      retcode: 3
      raw_retcode: 3
      policy: no-rows
      reason: There were no sales.
      changed: false
      reboot: false
      revision: 59600dc0e08d+71534f69abb8
      returned: 1798237582.884
      return: {pid: 30153, retcode: 3, stdout: no rows, stderr: ''}
  steps: []
  partial: false
  outputter: reconcile
compound, raw:
  jid: '20261225222626969995'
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
  user: root
  schedule: null
  ssh: false
  started: '2026-12-25T22:26:26.970+00:00'
  notes: <texts>
  minions:
    web1:
      status: warning
      retcode: {test.echo: 0, cmd.run_all: 3}
      raw_retcode: {test.echo: 0, cmd.run_all: 3}
      policy: no-rows
      reason: There were no sales.
      changed: false
      reboot: false
      revision: 59600dc0e08d+71534f69abb8
      returned: 1798237587.556
      results:
      - {id: cmd.run_all, status: warning, policy: no-rows, reason: <text with> There were no sales., skipped: false,
        judged_earlier: false}
      return:
        test.echo: hello
        cmd.run_all: {pid: 30401, retcode: 3, stdout: no rows, stderr: ''}
  steps: []
  partial: false
  outputter: reconcile
state run, raw:
  jid: '20261225222627637300'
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
  user: root
  schedule: null
  ssh: false
  started: '2026-12-25T22:26:27.637+00:00'
  notes: <texts>
  minions:
    web1:
      status: changed
      retcode: 2
      raw_retcode: 2
      policy: staged
      reason: The firmware is staged.
      changed: true
      reboot: true
      revision: 59600dc0e08d+71534f69abb8
      returned: 1798237590.074
      results:
      - {id: flash, status: changed, policy: staged, reason: <text with> The firmware is staged., skipped: false, judged_earlier: false}
      return:
        cmd_|-flash_|-tool 10 staged_|-run:
          name: tool 10 staged
          changes: {pid: 30508, retcode: 10, stdout: staged, stderr: ''}
          result: false
          comment: Command "tool 10 staged" run
          __sls__: firmware
          __run_num__: 0
          start_time: '22:26:29.960740'
          duration: 47.553
          __id__: flash
        test_|-note_|-note_|-succeed_without_changes:
          name: note
          changes: {}
          result: true
          comment: Success!
          __sls__: firmware
          __run_num__: 1
          start_time: '22:26:30.009499'
          duration: 0.255
          __id__: note
  steps: []
  partial: false
  outputter: reconcile
mark of an old minion, raw:
  jid: '20261225222634985502'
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
  user: root
  schedule: null
  ssh: false
  started: '2026-12-25T22:26:34.986+00:00'
  notes: <texts>
  minions:
    old1:
      status: changed
      retcode: 2
      raw_retcode: 2
      policy: vendor
      reason: Nine means done.
      changed: true
      reboot: true
      revision: 59600dc0e08d
      returned: 1798237595.947
      results:
      - {id: old, status: changed, policy: vendor, reason: <text with> Nine means done., skipped: false, judged_earlier: true}
      return:
        cmd_|-old_|-vendor-tool_|-run:
          __id__: old
          __sls__: old
          __run_num__: 0
          name: vendor-tool
          result: false
          changes: {retcode: 9, stdout: '', stderr: ''}
          comment: Command "vendor-tool" run
  steps: []
  partial: false
  outputter: reconcile
list_jobs by policy:
  jobs:
  - {jid: '20261225222626969995', fun: 'test.echo,cmd.run_all', status: warning, settled: true, started: '2026-12-25T22:26:26.970+00:00'}
  - {jid: '20261225222622355869', fun: cmd.run_all, status: warning, settled: true, started: '2026-12-25T22:26:22.357+00:00'}
  notes: <texts>
  retcode: 0
  outputter: reconcile
