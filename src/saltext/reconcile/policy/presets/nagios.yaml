about: Monitoring plugins, whose names start with `check_`.
source: The developer guidelines of monitoring-plugins
tried: true
rules:
  - match: {tool: 'check_*'}
    when: {retcode: 1}
    outcome: warning
    reason: The plugin's state is WARNING.
  - match: {tool: 'check_*'}
    when: {retcode: 1, status: failed, output: '^Traceback \(most recent call last\):'}
    outcome: failed
    priority: 1
    reason: Python ended the plugin with a traceback, which also exits 1.
examples:
  - {command: /usr/lib/nagios/plugins/check_disk -w 20% -c 10%, retcode: 1, output: DISK WARNING, expect: warning}
  - {command: sudo -u nagios timeout 10 ./check_queue.py, retcode: 1, output: WARNING, expect: warning}
  - {command: check_dummy 2, retcode: 2, expect: failed}
  - {command: check_dummy 3, retcode: 3, expect: failed}
  - {command: ./check_queue.py, retcode: 1, output: "Traceback (most recent call last):\nKeyError: 'depth'", expect: failed}
  - {command: /opt/check_all/run, retcode: 1, expect: failed}
  - {command: cat check_disk, retcode: 1, expect: failed}
  - {command: check_load | grep OK, retcode: 1, expect: failed}
