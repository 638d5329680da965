about: "`check-update` and `needs-restarting` of dnf, dnf5 and yum."
source: dnf's doc/command_ref.rst, and needs_restarting.rst in dnf-plugins-core
tried: false
rules:
  - match:
      tool: &tools [dnf, dnf-3, dnf4, dnf5, yum]
      subcommand:
        names: [check-update, check-upgrade]
        after: &valued [-c, -d, -e, -x, -R, --config, --debuglevel, --errorlevel, --exclude, --installroot, --releasever,
                        --repo, --repoid, --enablerepo, --disablerepo, --enable-repo, --disable-repo, --setopt, --color,
                        --disableexcludes, --disableplugin, --enableplugin, --advisory, --advisories, --bz, --bzs, --cve,
                        --cves, --sec-severity, --secseverity, --forcearch, --repofrompath]
    when: {retcode: 100}
    outcome: drift
    reason: Updates are available.
  # 1 is also the code of any error, so the output must agree.
  - &reboot
    match: {tool: needs-restarting, words: [[-r, --reboothint]]}
    when: {retcode: 1, output: '^Reboot is required'}
    outcome: ok
    reboot: true
    reason: The check worked, and found that the host needs a reboot.
  # dnf5 gives the hint without -r.
  - {<<: *reboot, match: {tool: *tools, subcommand: {names: needs-restarting, after: *valued}}}
examples:
  - {command: dnf --sec-severity Critical check-update, retcode: 100, expect: drift}
  - {command: dnf check-update, retcode: 100, expect: drift}
  - {command: sudo yum -q --enablerepo epel check-update kernel, retcode: 100, expect: drift}
  - {command: dnf5 check-upgrade, retcode: 100, expect: drift}
  - {command: dnf check-update, retcode: 1, expect: failed}
  - {command: dnf install check-update, retcode: 100, expect: failed}
  - {command: dnf -x check-update upgrade, retcode: 100, expect: failed}
  - {command: dnf check-update && dnf upgrade, retcode: 100, expect: failed}
  - {command: needs-restarting -r, retcode: 1, output: &hint Reboot is required to fully utilize these updates., expect: ok, reboot: true}
  - {command: dnf needs-restarting -r, retcode: 1, output: *hint, expect: ok, reboot: true}
  - {command: dnf needs-restarting -r, retcode: 1, output: 'No such command: needs-restarting.', expect: failed}
  - {command: needs-restarting -r, fun: cmd.retcode, retcode: 1, expect: failed}
  - {command: needs-restarting -r, output: Reboot should not be necessary., expect: ok}
