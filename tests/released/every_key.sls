# Every pillar key, preset and built-in rule of the release. An unknown one is an error.
reconcile:
  presets:
    borg: true
    chef: true
    chocolatey: true
    diff: true
    dism: true
    dnf: true
    fsck: true
    msiexec: true
    nagios: true
    own-retcode: true
    puppet: true
    restic: true
    robocopy: true
    rsync: true
    tar: true
    terraform: true
    wusa: true
    zypper: true
  builtins:
    missing-script: false
    timed-out: false
    negative-retcode: false
    file-transfer: false
    error-value: false
    pillar-errors: false
  policies:
    of-a-job:
      match: {fun: cmd.*, args: cwd=/srv, minion: [bi*, db*], command: /opt/report *}
      when: {retcode: [3, 10-12], status: failed, output: no rows, not_output: (?i)error}
      outcome: warning
      reason: There were no sales.
      priority: 10
      mode: enforce
      expires: 2999-12-31
      examples:
        - {fun: cmd.run_all, args: [cwd=/srv], minion: bi1, command: /opt/report a, retcode: 11, output: no rows, expect: warning}
        - {args: [cwd=/srv], minion: bi1, command: /opt/report a, retcode: 3, output: no rows. Error, expect: failed}
        - {args: [cwd=/srv], minion: web1, command: /opt/report a, retcode: 3, output: no rows, expect: failed}
    of-a-state:
      match: {state: cmd.run, id: flash, name: /opt/flash *, sls: hardware.*}
      when: {rescued_by: fallback}
      outcome: changed
      reboot: true
      reason: The fallback did it.
      examples:
        - {state: cmd.run, id: flash, name: /opt/flash a, sls: hardware.bios, retcode: 1, rescued_by: fallback, expect: changed, reboot: true}
        - {state: cmd.run, id: flash, name: /opt/flash a, sls: hardware.bios, retcode: 1, expect: failed}
    of-a-value:
      match: {fun: inventory.scan}
      when: {query: 'length(errors) > `0`'}
      outcome: failed
      mode: audit
      examples:
        - {fun: inventory.scan, return: {errors: [sda]}, expect: failed}
        - {fun: inventory.scan, return: {errors: []}, expect: ok}
    gives-ok:
      match: {command: look *}
      when: {retcode: 4}
      outcome: ok
      reason: Nothing was found.
      examples: [{command: look here, retcode: 4, expect: ok}]
    gives-drift:
      match: {command: look *}
      when: {retcode: 5}
      outcome: drift
      reason: A change is due.
      examples: [{command: look here, retcode: 5, expect: drift}]
  budgets:
    fleet:
      match: {fun: state.*, minion: web*}
      failed: 2%
      missing: 3
      reason: The pool has spare capacity.
      mode: enforce
      expires: 2999-12-31
