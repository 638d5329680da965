about: Robocopy, whose codes below 8 say what it copied and found.
source: Microsoft's reference page for robocopy
tried: false
rules:
  - match: {tool: robocopy}
    when: {retcode: [1, 3]}
    outcome: changed
    reason: Robocopy copied files, and none failed.
  - match: {tool: robocopy, words: [&list [/l, '-[Ll]']]}
    when: {retcode: [1, 3]}
    outcome: drift
    priority: 1
    reason: Robocopy listed files that it would copy, and copied none.
  - match: {tool: robocopy}
    when: {retcode: 2}
    outcome: ok
    reason: Robocopy had nothing to copy, and found extra files at the destination.
  # A job file may hold either option. /XX keeps the extra files.
  - match:
      tool: robocopy
      words: [&deletes [/mir, /purge, '/job:*', '-[Mm][Ii][Rr]', '-[Pp][Uu][Rr][Gg][Ee]', '-[Jj][Oo][Bb]:*']]
      not_words: &keeps [/xx, '-[Xx][Xx]']
    when: {retcode: 2}
    outcome: changed
    priority: 1
    reason: Robocopy had nothing to copy, and deleted extra files at the destination.
  - match: {tool: robocopy, words: [*deletes, *list], not_words: *keeps}
    when: {retcode: 2}
    outcome: drift
    priority: 2
    reason: Robocopy listed files that it would delete, and deleted none.
  - &mismatch
    match: {tool: robocopy}
    when: {retcode: 4-7}
    outcome: warning
    reason: Robocopy found mismatched files or folders. No copy failed.
  - {<<: *mismatch, match: {tool: robocopy, not_words: *list}, when: {retcode: [5, 7]}, changed: true, priority: 1}
  - <<: *mismatch
    match: {tool: robocopy, words: [*deletes], not_words: [/l, '-[Ll]', /xx, '-[Xx][Xx]']}
    when: {retcode: 6}
    changed: true
    priority: 1
examples:
  - {command: robocopy a b /MIR, retcode: 2, expect: changed}
  - {command: robocopy a b /e /Purge, retcode: 2, expect: changed}
  - {command: robocopy a b -mir, retcode: 2, expect: changed}
  - {command: robocopy a b /MIR /L, retcode: 2, expect: drift}
  - {command: robocopy a b /MIR /XX, retcode: 2, expect: ok}
  - {command: robocopy a b /MIR, retcode: 6, expect: warning}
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
