about: "`chef-client` and `cinc-client`, when a run ends for a reboot or an upgrade."
source: Chef's application/exit_code.rb
tried: false
rules:
  - match: &chef {tool: [chef-client, cinc-client]}
    when: {retcode: [35, 37]}
    outcome: warning
    reboot: true
    reason: Chef ended its run for a reboot. That code outranks the run's result, so it may not have converged.
  - match: *chef
    when: {retcode: 213}
    outcome: warning
    reason: Chef ended its run to upgrade itself. Run it again.
  - match: *chef
    when: {retcode: [35, 37], output: 'Error executing action `\w+` on resource'}
    outcome: failed
    reboot: true
    priority: 1
    reason: A resource failed, and Chef's code for a reboot took the place of the code for that.
examples:
  - {command: chef-client, retcode: 35, output: "Error executing action `start` on resource 'service[db]'", expect: failed, reboot: true}
  - {command: chef-client --once, retcode: 35, expect: warning, reboot: true}
  - {command: 'C:\cinc-project\cinc\bin\cinc-client.bat', retcode: 37, expect: warning, reboot: true}
  - {command: sudo chef-client, retcode: 213, expect: warning}
  - {command: chef-client, retcode: 1, expect: failed}
  - {command: chef-client, retcode: 2, expect: failed}
  - {command: chef-client, retcode: 41, expect: failed}
  - {command: chef-client | logger, retcode: 35, expect: failed}
