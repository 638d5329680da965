about: rsync, when source files vanish during the transfer.
source: rsync(1)
tried: true
rules:
  - match: {tool: rsync}
    when: {retcode: 24}
    outcome: warning
    reason: Some source files vanished before rsync could copy them.
examples:
  - {command: rsync -a /srv/ /backup/, retcode: 24, expect: warning}
  - {command: sudo -u backup nice -n 5 ionice -c 3 /usr/bin/rsync -a src dst, retcode: 24, expect: warning}
  - {command: "sh -c 'rsync -a src dst >>sync.log 2>&1'", retcode: 24, expect: warning}
  - {command: rsync -a --exclude 'a|b' src dst, id: sync, retcode: 24, expect: warning}
  - {command: rsync -a /srv/ /backup/, retcode: 23, expect: failed}
  - {command: rsync -a /srv/ /backup/, retcode: 12, expect: failed}
  - {command: rsync -a src dst && ./verify, retcode: 24, expect: failed}
  - {command: ./rsync-all rsync, retcode: 24, expect: failed}
