about: zypper's informational codes, from 100 up.
source: zypper(8)
tried: false
rules:
  - match: &check
      tool: zypper
      subcommand:
        names: [patch-check, pchk]
        after: [-c, -C, -D, -p, -R, -s, --config, --cache-dir, --reposd-dir, --plus-repo, --plus-content, --root,
                --installroot, --releasever, --table-style, --userdata]
    when: {retcode: 100}
    outcome: drift
    reason: Patches are available.
  - match: *check
    when: {retcode: 101}
    outcome: warning
    reason: Security patches are available.
  - match: {tool: zypper}
    when: {retcode: 102}
    outcome: ok
    reboot: true
    reason: zypper succeeded, and the host needs a reboot.
  - match: {tool: zypper}
    when: {retcode: 103}
    outcome: warning
    reason: zypper updated itself. Run it again to install the remaining patches.
  - match: {tool: zypper}
    when: {retcode: 106}
    outcome: warning
    reason: zypper skipped a repository that it could not refresh.
examples:
  - {command: zypper patch-check, retcode: 100, expect: drift}
  - {command: zypper -n --root /mnt pchk, retcode: 101, expect: warning}
  - {command: zypper --non-interactive patch, retcode: 102, expect: ok, reboot: true}
  - {command: sudo zypper -n patch, retcode: 103, expect: warning}
  - {command: zypper -n update, retcode: 106, expect: warning}
  - {command: zypper -n install nosuch, retcode: 104, expect: failed}
  - {command: zypper -n update, retcode: 105, expect: failed}
  - {command: zypper -n update, retcode: 107, expect: failed}
  - {command: zypper install patch-check, retcode: 100, expect: failed}
  - {command: zypper refresh; zypper -n patch, retcode: 102, expect: failed}
