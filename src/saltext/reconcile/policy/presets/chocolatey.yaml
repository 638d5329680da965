about: Chocolatey, when a package needs a reboot or a pending one stops it.
source: The commands folder of chocolatey/choco
tried: false
rules:
  - match: &choco {tool: [choco, chocolatey, cinst, cup, cuninst]}
    when: {retcode: [1641, 3010]}
    outcome: changed
    reboot: true
    reason: Chocolatey succeeded, and a reboot completes it.
  - match: *choco
    when: {retcode: [350, 1604], status: failed}
    outcome: failed
    reboot: true
    reason: Chocolatey stopped before it had finished, because the host needs a reboot.
  - match: *choco
    when: {retcode: [1641, 3010], output: '\b[1-9]\d* packages failed|^Failures:?$'}
    outcome: failed
    reboot: true
    priority: 1
    reason: A package failed. Chocolatey exits 1 for that only if no other package has set an exit code.
examples:
  - {command: choco install nosuch dotnetfx -y, retcode: 3010, expect: failed, reboot: true,
     output: Chocolatey installed 1/2 packages. 1 packages failed.}
  - {command: choco install dotnetfx -y, retcode: 3010, expect: changed, reboot: true,
     output: Chocolatey installed 1/1 packages. 0 packages failed.}
  - {command: choco install dotnetfx -y, retcode: 3010, expect: changed, reboot: true}
  - {command: 'C:\ProgramData\chocolatey\bin\choco.exe upgrade all -y', retcode: 1641, expect: changed, reboot: true}
  - {command: choco install git -y --exit-when-reboot-detected, retcode: 350, expect: failed, reboot: true}
  - {command: choco upgrade all -y --exit-when-reboot-detected, retcode: 1604, expect: failed, reboot: true}
  - {command: choco install nosuch -y, retcode: 1, expect: failed}
  - {command: choco install a -y; choco install b -y, retcode: 3010, expect: failed}
