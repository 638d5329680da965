about: "`restic backup`, when it could not read some files."
source: restic's 075_scripting.rst
tried: true
rules:
  - match:
      tool: restic
      subcommand:
        names: backup
        after: [-o, -p, -r, --option, --password-file, --password-command, --repo, --repository-file, --cache-dir,
                --cacert, --compression, --key-hint, --limit-download, --limit-upload, --pack-size, --retry-lock,
                --tls-client-cert]
    when: {retcode: 3}
    outcome: warning
    reason: restic saved a snapshot without some files, which it could not read.
examples:
  - {command: restic backup /srv, retcode: 3, expect: warning}
  - {command: env RESTIC_PASSWORD_FILE=/etc/key restic -q -r /repo backup /srv, retcode: 3, expect: warning}
  - {command: 'restic.exe --repo=D:\repo backup C:\Users', retcode: 3, expect: warning}
  - {command: restic backup /srv, retcode: 1, expect: failed}
  - {command: restic forget --tag backup, retcode: 3, expect: failed}
  - {command: restic -r backup forget --keep-last 3, retcode: 3, expect: failed}
  - {command: restic backup /srv && restic forget, retcode: 3, expect: failed}
