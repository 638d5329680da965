about: rsync, when source files vanish during the transfer.
source: rsync(1), and rsync's cleanup.c
tried: true
rules:
  - match: {tool: rsync}
    when: {retcode: 24}
    outcome: warning
    reason: Some source files vanished before rsync could copy them.
  - match: {tool: rsync, words: ['*--max-delete*']}
    when: {retcode: 24, stderr: 'Deletions stopped due to --max-delete limit'}
    outcome: failed
    priority: 1
    reason: rsync stopped deleting at its --max-delete limit. It exits 24 in place of 25 when files also vanished.
examples:
  - {command: rsync -a --delete --max-delete=5 a b, retcode: 24, expect: failed,
     output: 'Deletions stopped due to --max-delete limit (3 skipped)'}
  - {command: rsync -a --delete --max-delete 5 a b 2>/dev/null, retcode: 24, expect: failed}
  - {command: rsync -a --delete --max-delete=5 a b, fun: cmd.retcode, retcode: 24, expect: failed}
  - {command: rsync -a --delete --max-delete=5 a b >/dev/null, retcode: 24, output: 'file has vanished: "a/x"', expect: warning}
  - {command: rsync -a /srv/ /backup/, retcode: 24, expect: warning}
  - {command: sudo -u backup nice -n 5 ionice -c 3 /usr/bin/rsync -a src dst, retcode: 24, expect: warning}
  - {command: "sh -c 'rsync -a src dst >>sync.log 2>&1'", retcode: 24, expect: warning}
  - {command: rsync -a --exclude 'a|b' src dst, id: sync, retcode: 24, expect: warning}
  - {command: rsync -a /srv/ /backup/, retcode: 23, expect: failed}
  - {command: rsync -a /srv/ /backup/, retcode: 12, expect: failed}
  - {command: rsync -a src dst && ./verify, retcode: 24, expect: failed}
  - {command: ./rsync-all rsync, retcode: 24, expect: failed}
