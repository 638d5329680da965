# Recorded from commit 3ccae41 by record.py.
answer to _master_opts:
  has_file_roots: true
  reconcile:
    mode: enforce
    master:
      presets: {rsync: true}
      builtins: {empty-sls: false}
      policies:
        lists-errors:
          match:
            fun: [test.echo]
          when: {output: unreadable}
          outcome: failed
          reason: <text with> It lists what it could not read.
        no-rows:
          match:
            command: [tool 3 *]
          when:
            retcode: [3]
            output: no rows
          outcome: warning
          reason: <text with> There were no sales.
        on-trial:
          match:
            command: [tool 5 *]
          when:
            retcode: [5]
          outcome: ok
          reason: <text with> Five may be harmless.
          mode: audit
        staged:
          match:
            state: [cmd.run]
            id: [flash]
          when:
            retcode: [2, 10-12]
          outcome: changed
          reason: <text with> The firmware is staged.
          reboot: true
      budgets: {}
    own:
      presets: {}
      builtins: {}
      policies:
        own:
          match:
            command: [tool 7 *]
          when:
            retcode: [7]
          outcome: ok
          reason: <text with> Seven is fine on this host.
      budgets: {}
    refused: null
