# The `reconcile` pillar of the master, and that of the minion web1.
master:
  presets: [rsync]
  builtins: {empty-sls: false}
  policies:
    no-rows:
      match: {command: tool 3 *}
      when: {retcode: 3, output: no rows}
      outcome: warning
      reason: There were no sales.
    staged:
      match: {state: cmd.run, id: flash}
      when: {retcode: [2, 10-12]}
      outcome: changed
      reboot: true
      reason: The firmware is staged.
    on-trial:
      match: {command: tool 5 *}
      when: {retcode: 5}
      outcome: ok
      mode: audit
      reason: Five may be harmless.
    lists-errors:
      match: {fun: test.echo}
      when: {output: unreadable}
      outcome: failed
      reason: It lists what it could not read.
  budgets:
    spare:
      match: {fun: test.true}
      missing: 1
      reason: The pool has spare capacity.
web1:
  policies:
    own:
      match: {command: tool 7 *}
      when: {retcode: 7}
      outcome: ok
      reason: Seven is fine on this host.
