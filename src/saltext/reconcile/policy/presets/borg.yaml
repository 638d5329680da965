about: BorgBackup's warnings, with legacy or modern exit codes.
source: Borg's return-codes.rst.inc
tried: true
rules:
  - match:
      tool: &borg [borg, borgbackup]
      # Named, so that the value of an option that is not known here cannot hide `check`.
      subcommand:
        names: [create, extract, prune, compact, delete, list, info, diff, rename, recreate, init, export-tar,
                import-tar, transfer, repo-create, repo-list, repo-info]
        after: &valued [-r, --repo, --lock-wait, --remote-path, --rsh, --umask, --upload-ratelimit, --upload-buffer,
                        --remote-ratelimit, --remote-buffer]
    when: {retcode: &warnings [1, 100-127]}
    outcome: warning
    reason: Borg reached its normal end, with warnings.
  - match: {tool: *borg, subcommand: {names: check, after: *valued}}
    when: {retcode: *warnings, status: failed}
    outcome: failed
    priority: 1
    reason: The check found damage, which Borg reports with the code of a warning.
  - match: {tool: *borg, subcommand: {names: with-lock, after: *valued}}
    when: {retcode: *warnings, status: failed}
    outcome: failed
    priority: 1
    reason: The code is that of the command that Borg ran under its lock.
  - match: {tool: *borg}
    when: {retcode: 1, status: failed, stderr: '^Traceback \(most recent call last\):'}
    outcome: failed
    priority: 1
    reason: Python ended Borg with a traceback, which also exits 1.
  - match: {tool: *borg, subcommand: {names: [extract, export-tar], after: *valued}}
    when: {retcode: *warnings, stderr: '\[Errno \d+\]|damaged \(all-zero\) chunks|Size inconsistency|never matched'}
    outcome: failed
    priority: 1
    reason: Some files were not restored, or were restored damaged. Borg reports that with the code of a warning.
examples:
  - {command: 'borg extract ::today', retcode: 1, output: 'srv/db: write: [Errno 28] No space left on device', expect: failed}
  - {command: 'borg extract ::today', retcode: 1, output: 'when setting extended attribute user.a: not supported', expect: warning}
  - {command: 'borg create ::today /srv 2>>borg.log', retcode: 1, expect: failed}
  - {command: 'borg create /repo::today /srv', retcode: 1, output: 'src/secret: open: [Errno 13] Permission denied', expect: warning}
  - {command: 'BORG_EXIT_CODES=modern borg --lock-wait 60 create ::today check', retcode: 100, expect: warning}
  - {command: 'borg create /repo::today /srv', retcode: 2, expect: failed}
  - {command: 'borg create /repo::today /srv', retcode: 73, expect: failed}
  - {command: 'borg create /repo::today /srv', retcode: 137, expect: failed}
  - {command: borg check /repo, retcode: 1, output: 'Finished full repository check, errors found.', expect: failed}
  - {command: borg --new-option 1000 check /repo, retcode: 1, expect: failed}
  - {command: borg with-lock /repo ./copy, retcode: 1, expect: failed}
  - {command: borg list, retcode: 1, output: "Traceback (most recent call last):\nImportError: msgpack", expect: failed}
  - {command: borg list, retcode: 127, output: '/bin/sh: 1: borg: not found', expect: failed}
  - {command: 'timeout 1h borg create ::today /srv', retcode: 124, expect: failed}
  - {command: borg list | grep today, retcode: 1, expect: failed}
