about: zypper's informational codes, from 100 up.
source: zypper(8), and zypper's callbacks for rpm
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
    changed: true
    reason: zypper updated itself. Run it again to install the remaining patches.
  - match: {tool: zypper}
    when: {retcode: 106}
    outcome: warning
    reason: zypper skipped a repository that it could not refresh.
  - match: &installs
      tool: zypper
      words:
        - [install, in, remove, rm, update, up, patch, dist-upgrade, dup, verify, ve, source-install, si,
           install-new-recommends, inr, purge-kernels, removeptf, rmptf, shell, sh]
    when:
      retcode: [102, 103, 106]
      output: '(warning|error): %.* scriptlet failed, |%posttrans script.* failed \(returned'
    outcome: failed
    priority: 2
    reason: A package's script failed. zypper exits 107 for that only when it has nothing else to report.
  - {match: *installs, when: {retcode: 102}, outcome: ok, reboot: true, changed: true, priority: 1,
     reason: 'zypper succeeded, and the host needs a reboot.'}
examples:
  - {command: zypper -n patch, retcode: 102, expect: failed,
     output: &script 'warning: %post(kernel-default-6.4.0.x86_64) scriptlet failed, exit status 1'}
  - {command: zypper -n patch, retcode: 103, output: *script, expect: failed}
  - {command: zypper -n up, retcode: 106, output: 'grub2-2.12.x86_64.rpm %posttrans script failed (returned 1)', expect: failed}
  - {command: zypper -n patch >/dev/null, retcode: 102, expect: failed}
  - {command: zypper needs-rebooting >/dev/null, retcode: 102, expect: ok, reboot: true}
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
