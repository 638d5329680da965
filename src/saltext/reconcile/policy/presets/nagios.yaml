about: Monitoring plugins, whose names start with `check_`.
source: The developer guidelines of monitoring-plugins
tried: true
rules:
  - match: {tool: 'check_*'}
    when: {retcode: 1}
    outcome: warning
    reason: The plugin's state is WARNING.
  - match: {tool: 'check_*'}
    when:
      retcode: 1
      # Python, Java, Ruby and Node.js
      stderr: '^Traceback \(most recent call last\):|^Exception in thread "|^\S+:\d+:in .* \([\w:]+(Error|::E[A-Z]+)\)$|^Node\.js v\d'
    outcome: failed
    priority: 1
    reason: The plugin ended with an exception, which also exits 1.
  - match: {tool: 'check_*'}
    when: {retcode: 1, query: "@ == ''"}
    outcome: failed
    priority: 1
    reason: A plugin always prints its state, and this one printed nothing. With sudo_user, any failure can look so.
examples:
  - {command: check_db, retcode: 1, output: "/opt/check_db:3:in `require': cannot load such file -- pg (LoadError)", expect: failed}
  - {command: check_db, retcode: 1, output: 'Exception in thread "main" java.lang.NullPointerException', expect: failed}
  - {command: check_db, fun: cmd.run, retcode: 1, expect: failed}
  - {command: check_db, fun: cmd.run, retcode: 1, output: DB WARNING, expect: warning}
  - {command: check_db, fun: cmd.run, retcode: 1, output: "[ERROR   ] Command 'check_db' failed with return code: 2", expect: failed}
  - {command: /usr/lib/nagios/plugins/check_disk -w 20% -c 10%, retcode: 1, output: DISK WARNING, expect: warning}
  - {command: sudo -u nagios timeout 10 ./check_queue.py, retcode: 1, output: WARNING, expect: warning}
  - {command: check_dummy 2, retcode: 2, expect: failed}
  - {command: check_dummy 3, retcode: 3, expect: failed}
  - {command: ./check_queue.py, retcode: 1, output: "Traceback (most recent call last):\nKeyError: 'depth'", expect: failed}
  - {command: /opt/check_all/run, retcode: 1, expect: failed}
  - {command: cat check_disk, retcode: 1, expect: failed}
  - {command: check_load | grep OK, retcode: 1, expect: failed}
