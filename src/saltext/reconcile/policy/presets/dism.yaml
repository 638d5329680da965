about: DISM, when it needs a reboot.
source: salt/states/win_dism.py
tried: false
rules:
  - match: {tool: dism}
    when: {retcode: 3010}
    outcome: changed
    reboot: true
    reason: DISM succeeded, and a reboot completes it.
examples:
  - {command: 'DISM /Online /Enable-Feature /FeatureName:IIS-WebServer /NoRestart', retcode: 3010, expect: changed, reboot: true}
  - {command: '%windir%\System32\Dism.exe /Online /Add-Package /PackagePath:a.cab', retcode: 3010, expect: changed, reboot: true}
  - {command: dism /online /enable-feature, retcode: 87, expect: failed}
  - {command: dism /online /add-package, retcode: 2359302, expect: failed}
  - {command: dism /online /get-features | findstr IIS, retcode: 3010, expect: failed}
