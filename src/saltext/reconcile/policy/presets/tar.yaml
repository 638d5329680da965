about: GNU tar, when files change while it archives them, or differ from the archive.
source: tar(1)
tried: true
rules:
  # The tar of BSD, macOS, Windows and BusyBox exits 1 for any error, and says why. So the output must show
  # GNU's warning, or no complaint at all, or else the line must turn that warning off with an option of GNU's.
  - &changing
    match: &writes
      tool: &tar [tar, gtar]
      # Old-style letters come first. In a cluster, the rest is a value once a letter takes one.
      argv: '\A[A-Za-z]*[cru][A-Za-z]*( |\z)|(\A| )(-[ahijklmnopsvwzBGJMOPRSUWZ]*[cru]\S*|--create|--append|--update)( |\z)'
    when: {retcode: 1, output: ': (file changed as we read it|File removed before we read it|File shrank by \d+ bytes?.*)$'}
    outcome: warning
    reason: Some files changed while tar read them, so the archive may not hold their latest contents.
  - {<<: *changing, when: {retcode: 1, not_output: '^\S*tar(\.exe)?: '}}
  - <<: *changing
    match: {<<: *writes, words: [[--warning=no-file-changed, --warning=no-file-removed, --warning=none]]}
    when: {retcode: 1}
  - match: {<<: *writes, words: [['--warning=*']]}
    when: {retcode: 1, stderr: '^\S*tar(\.exe)?: (Option .* is not supported|unrecognized option)'}
    outcome: failed
    priority: 1
    reason: This tar is not GNU's. It refused --warning, and wrote nothing.
  - &differs
    match:
      tool: *tar
      argv: '\A[A-Za-z]*d[A-Za-z]*( |\z)|(\A| )(-[ahijklmnopsvwzBGJMOPRSUWZ]*d\S*|--diff|--compare)( |\z)'
    when: {retcode: 1, output: ': (\w[\w ]* differs?|Not linked to .*|Warning: Cannot stat: .*)$'}
    outcome: drift
    reason: Some files differ from the archive.
  - {<<: *differs, when: {retcode: 1, not_output: '^(\S*tar(\.exe)?: |Usage:)'}}
examples:
  - {command: tar -cf a.tar --warning=none /srv, retcode: 1, output: 'tar: Option --warning=none is not supported', expect: failed}
  - {command: tar czf /backup/a.tgz /srv, retcode: 1, output: &changed 'tar: /srv/log: file changed as we read it', expect: warning}
  - {command: tar -C /srv -rvf a.tar ., retcode: 1, output: *changed, expect: warning}
  - {command: nice gtar --file a.tar --update /srv, retcode: 1, expect: warning}
  - {command: tar -cf a.tar --warning=no-file-changed /srv, retcode: 1, output: "tar: Removing leading `/' from member names", expect: warning}
  - {command: tar df a.tar, retcode: 1, output: 'src/a: Size differs', expect: drift}
  - {command: tar --compare -f a.tar, retcode: 1, output: 'tar: src/b: Warning: Cannot stat: No such file or directory', expect: drift}
  - {command: tar czf a.tgz nosuch, retcode: 2, expect: failed}
  - {command: tar czf a.tgz nosuch, retcode: 1, output: 'tar: Error exit delayed from previous errors.', expect: failed}
  - {command: tar czf a.tgz /srv 2>/dev/null, retcode: 1, expect: failed}
  - {command: tar -df a.tar, retcode: 1, output: "Usage:\n  List:    tar -tf <archive-filename>", expect: failed}
  - {command: tar xf a.tar src, retcode: 1, expect: failed}
  - {command: tar -xfcurrent.tar, retcode: 1, expect: failed}
  - {command: tar -xf a.tar -- -c, retcode: 1, expect: failed}
  - {command: tar cf - /srv | gzip, retcode: 1, output: *changed, expect: failed}
