# Recorded from commit 3ccae41 by record.py.
'mode: audit':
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
  args: [tool 3 no rows]
  tgt: [db1]
  tgt_type: list
  user: <text>
  schedule: null
  ssh: false
  started: <time>
  notes: <texts>
  minions:
    db1:
      status: failed
      retcode: 3
      raw_retcode: 3
      policy: null
      reason: <text>
      changed: false
      reboot: false
      revision: <text>
      returned: <number>
      audit: {status: warning, policy: no-rows, reason: <text with> There were no sales., changed: false, reboot: false}
      return: {retcode: 3, stdout: no rows, stderr: '', pid: <number>}
  steps: []
  audit: {status: warning, policy: no-rows, reason: <text with> There were no sales.}
  partial: false
  outputter: reconcile
'keep_returns: all':
  jid: <jid>
  fun: cmd.run_all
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
  args: [tool 0 fine]
  tgt: [db1]
  tgt_type: list
  user: <text>
  schedule: null
  ssh: false
  started: <time>
  notes: <texts>
  minions:
    db1:
      status: ok
      retcode: 0
      raw_retcode: 0
      policy: null
      reason: null
      changed: false
      reboot: false
      revision: <text>
      returned: <number>
      return: {retcode: 0, stdout: fine, stderr: '', pid: <number>}
  steps: []
  partial: false
  outputter: reconcile
migrate:
  migrated: {jobs: <number>, verdicts: 35}
  notes: <texts>
  retcode: 0
  outputter: reconcile
a migrated job:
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
'mode: audit, the return event': {retcode: 3}
every option is known:
  mode: audit
  problems that name an option: []
  ledger is shared: true
