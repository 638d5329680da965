about: >-
  A function outside `cmd.*` returns `retcode: 0`, and the job's code leaked from a command that it ran.
  Opt-in, since a module may set the job's code on purpose.
source: salt/modules/cmdmod.py
tried: true
rules:
  - match: {not_fun: [puppet.run, puppet.noop]}  # The built-in rule for these knows more.
    when: {known_fault: leaked-retcode}
    outcome: ok
    reason: The function returned retcode 0. The job's code leaked from a command that it ran.
examples:
  - {fun: site.converge, retcode: 2, return: {retcode: 0}, expect: ok}
  - {fun: site.converge, retcode: 2, return: {retcode: 0, result: false}, expect: failed}
  - {fun: site.converge, retcode: 2, return: {retcode: 2}, expect: failed}
  - {fun: site.converge, retcode: 2, return: {retcode: false}, expect: failed}
  - {fun: cmd.run_all, command: tool, retcode: 2, return: {retcode: 0}, expect: failed}
