about: The Windows Update Standalone Installer.
source: salt/modules/win_wusa.py
tried: false
rules:
  - match: {tool: wusa}
    when: {retcode: 3010}
    outcome: changed
    reboot: true
    reason: wusa succeeded, and a reboot completes it.
  - match: {tool: wusa}
    when: {retcode: 2359302}
    outcome: ok
    reason: The update is already installed.
examples:
  - {command: 'wusa.exe C:\updates\kb1.msu /quiet /norestart', retcode: 3010, expect: changed, reboot: true}
  - {command: start /wait wusa kb1.msu /quiet, retcode: 2359302, expect: ok}
  - {command: wusa kb1.msu /quiet, retcode: 2149842967, expect: failed}
  - {command: wusa kb1.msu /quiet, retcode: -2145124329, expect: failed}
  - {command: wusa kb1.msu & wusa kb2.msu, retcode: 3010, expect: failed}
