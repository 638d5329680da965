# On by default. Each corrects Salt only where it contradicts itself or hides an error.
# A `known_fault` is a fault of Salt's that the code in judge/ recognises in a return.

missing-script:
  about: "`cmd.script` could not fetch or start its script, and the job passed."
  rules:
    - {when: {known_fault: missing-script}, outcome: failed, reason: The script could not be fetched or started.}
  examples:
    - {fun: cmd.script, command: 'salt://gone.sh', expect: failed,
       return: {pid: 0, retcode: 1, stdout: '', stderr: '', cache_error: true}}
    - {fun: cmd.script, command: 'salt://x.sh', return: {}, expect: failed}
    - {fun: cmd.script, command: 'salt://x.sh', args: [bg=True], return: {pid: 7, retcode: null}, expect: ok}
    - {fun: cmd.script_retcode, command: 'salt://gone.sh', return: 1, expect: failed}
    - {fun: cmd.script_retcode, command: 'salt://x.sh', args: [ignore_retcode=True], return: 3, expect: ok}

timed-out:
  about: A command was killed at its `timeout`, and the job passed.
  rules:
    - {when: {known_fault: timed-out}, outcome: failed, reason: The command was killed when its timeout ran out.}
  examples:
    - {fun: cmd.run, command: sleep 5, args: [timeout=1], output: 'sleep 5 : Timed out after 1 seconds', expect: failed}
    - {fun: cmd.retcode, command: sleep 5, args: [timeout=1], return: 1, expect: failed}
    - {fun: cmd.run, command: '{{ "sle" ~ "ep" }} 5', args: [timeout=1, template=jinja], expect: failed,
       output: 'sleep 5 : Timed out after 1 seconds'}
    - {state: cmd.run, id: s, name: sleep 5, expect: failed,
       return: {result: true, changes: {pid: 7, retcode: null, stdout: '', stderr: 'SALT: Timeout after 1s'}}}
    - {fun: cmd.run, command: cat job.log, output: 'sleep 5 : Timed out after 1 seconds', expect: ok}
    - {fun: cmd.run, command: cat job.log, args: [timeout=1], output: 'sleep 5 : Timed out after 1 seconds', expect: ok}

negative-retcode:
  about: A command died of a signal, and `salt` takes the negative retcode for success. It becomes 128 plus the signal.
  rules:
    - {when: {known_fault: negative-retcode}, outcome: failed, reason: The command ended with a negative code.}
  examples:
    - {command: /opt/job, retcode: -9, expect: failed}

file-transfer:
  about: A `cp` function returned False, nothing or an error message in place of a path.
  rules:
    - match:
        fun: [cp.get_file, cp.get_template, cp.cache_file, cp.cache_local_file]
      when: {query: "@ == `false` || @ == ''"}
      outcome: failed
      reason: The file was not transferred.
    - match: {fun: [cp.get_url, cp.get_file_str, cp.push, cp.push_dir]}
      when: {query: '@ == `false`'}
      outcome: failed
      reason: The file was not transferred.
    - match: {fun: [cp.cache_files, cp.cache_dir, cp.cache_master, cp.get_dir]}
      when: {query: "type(@) == 'array' && (contains(@, `false`) || contains(@, ''))"}
      outcome: failed
      reason: At least one file was not transferred.
    - match: {fun: [cp.get_dir, cp.cache_dir], not_args: ['include_pat=*', 'exclude_pat=*', '*[*]*', 'E@*']}
      when: {query: '@ == `[]`'}
      outcome: failed
      reason: The folder was not found, or holds no files.
    - match: {fun: cp.recv}
      when: {query: "type(@) == 'string' || contains(values(@), `false`)"}
      outcome: failed
      reason: The minion could not write the file.
    - match: {fun: cp.recv_chunked}
      when: {query: "type(@) == 'string'"}
      outcome: failed
      reason: The minion could not write the file.
  examples:
    - {fun: cp.get_file, return: '', expect: failed}
    - {fun: cp.get_file, return: /tmp/f, expect: ok}
    - {fun: cp.get_url, return: false, expect: failed}
    - {fun: cp.get_file_str, return: '', expect: ok}
    - {fun: cp.cache_files, return: [/cache/a, false], expect: failed}
    - {fun: cp.get_dir, return: [], expect: failed}
    - {fun: cp.cache_dir, return: [], expect: failed}
    - {fun: cp.cache_dir, args: ['salt://conf', include_pat=*.ini], return: [], expect: ok}
    - {fun: cp.cache_dir, args: ['salt://conf', base, 'False', '*.ini'], return: [], expect: ok}
    - {fun: cp.cache_master, return: [/cache/a, ''], expect: failed}
    - {fun: cp.is_cached, return: '', expect: ok}
    - {fun: cp.recv, return: Destination unavailable, expect: failed}
    - {fun: cp.recv, return: {/etc/f: false}, expect: failed}
    - {fun: cp.recv, return: {/etc/f: true}, expect: ok}
    - {fun: cp.recv_chunked, return: Path exists and is a file, expect: failed}

error-value:
  about: A function of `cmd`, `file`, `saltutil` or `state` reported an error as its return value.
  rules:
    - match: {fun: [file.chown, file.chgrp]}
      when: {output: '\A(User does not exist|Group does not exist|File not found)$'}
      outcome: failed
      reason: The owner was not changed, because the user, the group or the file does not exist.
    - match: {fun: file.set_mode}
      when: {output: '\AInvalid Mode '}
      outcome: failed
      reason: The mode was not set.
    - match: {fun: file.get_sum}
      when: {output: '\AFile not found\z'}
      outcome: failed
      reason: The file was not found.
    - match: {fun: file.find}
      when: {query: "type(@) == 'string' && starts_with(@, 'error: ')"}
      outcome: failed
      reason: The search options are not valid.
    - match: {fun: file.makedirs}
      when: {output: '\AThe path .* already exists and is not a directory\z'}
      outcome: failed
      reason: A file stands where the folder should be.
    - match: {fun: file.get_managed}
      when: {query: "type([2]) == 'string' && [2] != ''"}
      outcome: failed
      reason: The source could not be fetched or rendered.
    - match: {fun: [file.check_managed, file.check_managed_changes]}
      when: {query: "[0] == `false` && type([1]) == 'string'"}
      outcome: failed
      reason: The source could not be fetched or rendered.
    - match:
        fun: [file.chattr, file.sed, file.set_selinux_context, saltutil.clear_cache, saltutil.clear_job_cache,
              saltutil.revoke_auth]
      when: {query: '@ == `false`'}
      outcome: failed
      reason: The function returned False, which it does only when it fails.
    - match: {fun: file.rmdir, not_args: ['recurse=*', 'older_than=*', 'True']}
      when: {query: '@ == `false`'}
      outcome: failed
      reason: The folder was not removed. It may not be empty.
    - match: {fun: state.pkg}
      when: {status: ok, query: '@ == `{}`'}
      outcome: failed
      reason: The package of states is missing, or does not have that checksum.
    - match: {fun: [cmd.tty, cmd.shell_info]}
      when: {query: Error || error}
      outcome: failed
      reason: The function returned an error message.
    - match: {fun: saltutil.find_cached_job}
      when: {query: "type(@) == 'string' && starts_with(@, 'Local jobs cache directory')"}
      outcome: failed
      reason: The minion has no job cache.
    - match: {fun: saltutil.update}
      when: {query: "_error && _error != 'No updates available'"}
      outcome: failed
      reason: The function returned an error message.
    - when: {known_fault: not-signalled}
      outcome: failed
      reason: The minion could not signal its daemon, so nothing was refreshed.
    - match: {fun: saltutil.runner}
      when: {output: '\AException occurred in runner \S+: Traceback '}
      outcome: crashed
      reason: The runner raised an exception. What it did before that is not known.
    - match: {fun: saltutil.runner}
      when: {output: '\A\s*Passed invalid arguments: (?s:.*)^Usage:'}
      outcome: failed
      reason: The runner was given wrong arguments.
    - match: {fun: saltutil.runner}
      when: {query: "outputter == 'highstate' && retcode && retcode != `0`"}
      outcome: failed
      reason: The orchestration failed.
    - when: {known_fault: disabled}
      outcome: failed
      reason: The highstate is disabled on this minion, so no state ran. state.enable turns it on again.
  examples:
    - {fun: file.chown, return: "User does not exist\n", expect: failed}
    - {fun: file.chown, return: null, expect: ok}
    - {fun: file.read, return: "User does not exist\n", expect: ok}
    - {fun: file.set_mode, return: Invalid Mode 99, expect: failed}
    - {fun: file.get_sum, return: File not found, expect: failed}
    - {fun: file.find, return: 'error: invalid option "nme"', expect: failed}
    - {fun: file.find, return: ['error: a file of that name'], expect: ok}
    - {fun: file.makedirs, return: "The path '/etc/passwd' already exists and is not a directory", expect: failed}
    - {fun: file.makedirs, return: "Directory '/etc' already exists", expect: ok}
    - {fun: saltutil.clear_cache, return: false, expect: failed}
    - {fun: saltutil.revoke_auth, return: false, expect: failed}
    - {fun: saltutil.update, return: {_error: Esky not available as import}, expect: failed}
    - {fun: saltutil.update, return: {_error: No updates available}, expect: ok}
    - {fun: saltutil.runner, return: 'Exception occurred in runner a.b: Traceback (most recent call last):', expect: crashed}
    - {fun: saltutil.runner, return: "\nPassed invalid arguments: b() missing 1 argument\n\nUsage:\n", expect: failed}
    - {fun: saltutil.runner, return: {outputter: highstate, retcode: 1, data: {master: [No matching sls]}}, expect: failed}
    - {fun: saltutil.runner, return: {outputter: highstate, retcode: 0, data: {master: {}}}, expect: ok}
    - {fun: state.highstate, return: {name: Salt highstate run is disabled., result: 'False', comment: Disabled}, expect: failed}
    - {fun: file.sed, return: false, expect: failed}
    - {fun: file.get_managed, return: ['', {}, "Source file salt://a not found in saltenv 'base'"], expect: failed}
    - {fun: file.get_managed, return: [/cache/a, {hsum: abc}, ''], expect: ok}
    - {fun: file.check_managed, return: [false, Source file salt://a not found], expect: failed}
    - {fun: file.check_managed, return: [true, The file /a is in the correct state], expect: ok}
    - {fun: file.check_managed_changes, return: [false, {}], expect: ok}
    - {fun: file.rmdir, args: [/srv/full], return: false, expect: failed}
    - {fun: file.rmdir, args: [/srv/full, recurse=True], return: false, expect: ok}
    - {fun: state.pkg, args: [/nosuch.tgz], return: {}, expect: failed}
    - {fun: file.remove, return: false, expect: ok}
    - {fun: file.file_exists, return: false, expect: ok}
    - {fun: cmd.tty, return: {Error: The specified device is not a valid TTY}, expect: failed}

pillar-errors:
  about: The pillar did not render, and a `pillar` function passed with `_errors` in its return.
  rules:
    - match: {fun: [pillar.items, pillar.data, pillar.raw, pillar.obfuscate, pillar.ext, runner.pillar.show_pillar]}
      when: {query: _errors}
      outcome: failed
      reason: The pillar did not render. The master's log has the details.
    - match: {fun: pillar.ls}
      when: {query: "type(@) == 'array' && contains(@, '_errors')"}
      outcome: failed
      reason: The pillar did not render. The master's log has the details.
  examples:
    - {fun: pillar.items, return: {_errors: [Rendering SLS 'site' failed.]}, expect: failed}
    - {fun: pillar.items, return: {errors: [data]}, expect: ok}
    - {fun: pillar.ls, return: [colour, _errors], expect: failed}

module-run:
  about: A `module.run` state passed around a function that failed.
  rules:
    - {when: {known_fault: inner-failure}, outcome: failed, reason: The state passed though the function that it ran failed.}
  examples:
    - {state: module.run, id: s, return: {result: true, changes: {cmd.retcode: 1}}, expect: failed}
    - {state: module.run, id: s, return: {result: true, changes: {cmd.retcode: 0}}, expect: changed}
    - {state: module.run, id: s, name: file.chown, return: {result: true, changes: {ret: File not found}}, expect: failed}
    - {state: module.run, id: s, return: {result: true, changes: {deploy.go: {success: false}}}, expect: failed}
    - {state: module.run, id: s, return: {result: true, changes: {state.sls_id: [Rendering SLS failed]}}, expect: failed}
    - {state: module.run, id: s, expect: changed,
       return: {result: true, changes: {cmd.retcode: 1}, comment: check_cmd determined the state succeeded}}
    - {state: module.run, id: s, return: {result: true, changes: {file.read: File not found}}, expect: changed}

reported-failure:
  about: >-
    A runner, a wheel call, a scheduled job, a state run or one function of a compound command
    reported a failure in its return, and its `retcode` or `success` said otherwise.
  rules:
    - {when: {known_fault: reported-failure}, outcome: failed, reason: Salt's retcode or success flag missed a failure.}
    - {when: {known_fault: reported-crash}, outcome: crashed, reason: Salt's retcode or success flag missed an exception.}
  examples:
    - {fun: runner.deploy.go, return: {result: false}, expect: failed}
    - {fun: runner.deploy.go, return: false, expect: failed}
    - {fun: runner.deploy.find, return: {result: []}, expect: ok}
    - {fun: runner.salt.cmd, return: false, expect: ok}
    - {fun: runner.salt.cmd, args: [state.apply, nosuch], return: [No matching sls found], expect: failed}
    - {fun: runner.salt.execute, args: [web1, state.apply], expect: failed,
       return: {web1: {'test_|-a_|-a_|-fail_without_changes': {result: false}}}}
    - {fun: runner.salt.execute, args: [web1, state.apply], return: {web1: {'test_|-a_|-a_|-nop': {result: true}}}, expect: ok}
    - {fun: state.orchestrate, expect: failed, return: {outputter: highstate, retcode: 1, data: {solo: [No matching sls]}}}
    - {fun: runner.reactor.is_leader, return: false, expect: ok}
    - {fun: runner.pillar.show_pillar, return: {Error: a key of the site's, result: false}, expect: ok}
    - {fun: wheel.key.finger, return: "\nPassed invalid arguments: finger() missing 1 required positional argument\n\nUsage:\n", expect: failed}
    - {fun: runner.cache.grains, return: {web1: {result: false}}, expect: ok}

empty-sls:
  about: An SLS rendered to no states, and Salt called that a failure.
  rules:
    - {when: {known_fault: empty-sls}, outcome: ok, reason: The SLS rendered to no states and there was nothing to do.}
  examples:
    - {fun: state.apply, args: [empty], retcode: 2, return: {}, expect: ok}
    - {fun: state.apply, args: [nosuch], retcode: 1, return: [No matching sls found for 'nosuch' in env 'base'], expect: failed}

refresh-pillar:
  about: "`saltutil.refresh_pillar` returned False under salt-ssh or masterless. It returns True."
  rules:
    - when: {known_fault: no-daemon}
      outcome: ok
      returns: true
      reason: There is no daemon to signal here, and pillar is compiled on every call.
  examples: []

step-result:
  about: >-
    An orchestration step passed though a minion failed or gave no return, or failed
    though its `fail_minions` allowed that.
  rules: []  # A step has many results, which judge/steps.py judges together.
  examples: []

puppet-run:
  about: >-
    `puppet.run` and `puppet.noop`. Old minions fail the job when Puppet exits 2 after a change.
    New ones pass it when a resource failed under `apply`.
  rules:
    - match: &puppet {fun: [puppet.run, puppet.noop]}
      when:
        retcode: [0, 2]
        output: '^Error: (/Stage\[|/?[A-Z][\w:]*\[|Failed to apply catalog|Could not (retrieve catalog|run|apply complete catalog|prefetch|find a suitable provider|parse for environment))'
      outcome: failed
      priority: 3
      reason: Puppet's log has an error about a resource or the catalog.
    - match: *puppet
      when: {retcode: [0, 2], output: &changed '^Notice: /Stage\[.*\]/\w+: ', not_output: &noop '^Notice: .*\(noop\)( \(corrective\))?$'}
      outcome: changed
      priority: 1
      reason: Puppet's log shows that it changed something.
    - match: *puppet
      when: {retcode: [0, 2], output: *noop}
      outcome: drift
      priority: 2
      reason: Puppet found something to change, and changed nothing.
    - match: {fun: puppet.run}
      # On a new minion a 2 is the shell's own, for a line that it cannot parse.
      when: &two {retcode: 2, query: 'retcode == `0` || stdout'}
      outcome: changed
      reason: Puppet exits 2 after a good run that changed something.
    - match: {fun: puppet.noop}
      when: *two
      outcome: drift
      reason: Puppet found something to change, and changed nothing.
  examples:
    - {fun: puppet.run, retcode: 2, return: {retcode: 0, stdout: '', stderr: ''}, expect: changed}
    - {fun: puppet.noop, retcode: 2, return: {retcode: 0, stdout: '', stderr: ''}, expect: drift}
    - {fun: puppet.run, retcode: 2, expect: failed,
       return: {retcode: 2, stdout: '', stderr: '/bin/sh: 1: Syntax error: "(" unexpected'}}
    - {fun: puppet.run, retcode: 6, return: {retcode: 1, stdout: '', stderr: ''}, expect: failed}
    - {fun: puppet.run, expect: failed,
       return: {retcode: 0, stdout: '', stderr: "Error: /Stage[main]/Main/Exec[/bin/false]/returns: change from 'notrun' to ['0'] failed"}}
    - {fun: puppet.run, expect: ok,
       return: {retcode: 0, stdout: 'Notice: Applied catalog', stderr: 'Error: Facter: Permission denied'}}
    - {fun: puppet.run, expect: changed,
       return: {retcode: 0, stdout: 'Notice: /Stage[main]/Main/File[/tmp/f]/ensure: created', stderr: ''}}
    - {fun: puppet.noop, expect: drift,
       return: {retcode: 0, stdout: "Notice: /Stage[main]/Main/File[/tmp/f]/ensure: current_value 'absent', should be 'file' (noop)", stderr: ''}}
