about: Windows Installer, when it needs a reboot or has nothing to uninstall.
source: Msi/error-codes.md in MicrosoftDocs/win32
tried: false
rules:
  - match: {tool: msiexec}
    when: {retcode: [1641, 3010]}
    outcome: changed
    reboot: true
    reason: The installer succeeded, and a reboot completes it.
  - match: {tool: msiexec, argv: '(?i)(\A| )[/-](x|uninstall|x\{\S+\})( |\z)'}
    when: {retcode: [1605, 1614]}
    outcome: ok
    reason: The product is not installed, so there was nothing to remove.
examples:
  - {command: 'msiexec /i C:\pkg\app.msi /qn /norestart', retcode: 3010, expect: changed, reboot: true}
  - {command: 'start "" /wait MsiExec.exe /i app.msi', retcode: 1641, expect: changed, reboot: true}
  - {command: 'MsiExec.exe /X{11111111-2222-3333-4444-555555555555} /qn', retcode: 1605, expect: ok}
  - {command: msiexec /uninstall app.msi, retcode: 1614, expect: ok}
  - {command: msiexec /i app.msi, retcode: 1605, expect: failed}
  - {command: 'msiexec /i /xfer/app.msi NOTE="not /x here"', retcode: 1605, expect: failed}
  - {command: msiexec /i app.msi, retcode: 1603, expect: failed}
  - {command: msiexec /x app.msi, retcode: 1618, expect: failed}
  - {command: msiexec /i app.msi, retcode: 1638, expect: failed}
  - {command: msiexec /i app.msi && setup.exe, retcode: 3010, expect: failed}
