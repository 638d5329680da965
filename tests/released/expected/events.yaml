# Recorded from commit 3ccae41 by record.py.
'done: budget':
  jid: <jid>
  fun: test.true
  status: warning
  effective_retcode: 0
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
      revision: null, returned: null, within_budget: true}
    old1: {status: ok, retcode: 0, raw_retcode: 0, policy: null, reason: null, changed: false, reboot: false, revision: <text>,
      returned: <number>}
  steps: []
'done: scheduled':
  jid: <jid>
  fun: x.y
  status: failed
  effective_retcode: 1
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
      returned: <number>}
  steps: []
'done: forgiven':
  jid: <jid>
  fun: cmd.run_all
  status: warning
  effective_retcode: 0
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
    web1: {status: warning, retcode: 0, raw_retcode: 3, policy: no-rows, reason: <text with> There were no sales., changed: false,
      reboot: false, revision: <text>, returned: <number>}
  steps: []
'return: passed': {retcode: 0, success: true}
'return: forgiven':
  retcode: 0
  success: true
  reconcile: {status: warning, raw_retcode: 3, policy: no-rows, reason: <text with> There were no sales.}
'return: turned red':
  retcode: 1
  success: false
  reconcile: {status: failed, raw_retcode: 0, policy: lists-errors, reason: <text with> It lists what it could not read.}
'return: audited': {retcode: 5, success: false}
'return: built-in rule':
  retcode: 1
  success: false
  reconcile: {status: failed, raw_retcode: 0, policy: 'builtin:file-transfer', reason: <text>}
'return: state run':
  retcode: 0
  success: true
  reconcile: {status: changed, raw_retcode: 2, policy: staged, reason: <text with> The firmware is staged.}
'policies/error: the master': {minion: null, errors: <some texts>, revision: <text>}
'policies/error: web1': {minion: web1, errors: <some texts>, revision: <text>}
