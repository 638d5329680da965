about: Robocopy, whose codes below 8 say what it copied and found.
source: Microsoft's reference page for robocopy
tried: false
rules:
  - match: {tool: robocopy}
    when: {retcode: [1, 3]}
    outcome: changed
    reason: Robocopy copied files, and none failed.
  - match: {tool: robocopy, words: [[/l]]}
    when: {retcode: [1, 3]}
    outcome: drift
    priority: 1
    reason: Robocopy listed files that it would copy, and copied none.
  - match: {tool: robocopy}
    when: {retcode: 2}
    outcome: ok
    reason: Robocopy had nothing to copy, and found extra files at the destination.
  - match: {tool: robocopy}
    when: {retcode: 4-7}
    outcome: warning
    reason: Robocopy found mismatched files or folders. No copy failed.
examples:
  - {command: 'robocopy C:\site D:\site /MIR', retcode: 1, expect: changed}
  - {command: 'C:\Windows\System32\Robocopy.exe "C:\my site" \\nas\site', retcode: 3, expect: changed}
  - {command: 'cmd /c ROBOCOPY \\nas\a \\nas\b', retcode: 2, expect: ok}
  - {command: 'robocopy C:\a D:\a /L', retcode: 1, expect: drift}
  - {command: robocopy a b, retcode: 5, expect: warning}
  - {command: robocopy a b, retcode: 8, expect: failed}
  - {command: robocopy a b, retcode: 9, expect: failed}
  - {command: robocopy a b, retcode: 16, expect: failed}
  - {command: 'robocopy C:\a D:\a & del C:\a', retcode: 1, expect: failed}
  - {command: robocopy a b, retcode: 1, output: "'robocopy' is not recognized as an internal or external command,", expect: failed}
  # PowerShell exits 1 for any code but 0, so this may have been an 8.
  - {command: robocopy a b, args: [shell=powershell], retcode: 1, expect: failed}
