# On by default. Each corrects Salt only where it contradicts itself or hides an error.
# A `known_fault` is a fault of Salt's that the code in judge/ recognises in a return.
# A rule without a `reason` takes the one in the function's contract.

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
    - when: {known_fault: silent-timeout}
      outcome: failed
      reason: The command was killed when its timeout ran out, and Salt dropped its message about that.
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
    - {when: {known_fault: file-transfer}, outcome: failed}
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
    - {when: {known_fault: error-value}, outcome: failed}
    - {when: {known_fault: error-value-crash}, outcome: crashed}
    - when: {known_fault: not-signalled}
      outcome: failed
      reason: The minion could not signal its daemon, so nothing was refreshed.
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
    - {when: {known_fault: pillar-errors}, outcome: failed}
  examples:
    - {fun: pillar.items, return: {_errors: [Rendering SLS 'site' failed.]}, expect: failed}
    - {fun: pillar.items, return: {errors: [data]}, expect: ok}
    - {fun: pillar.ls, return: [colour, _errors], expect: failed}

contract:
  about: Any other function returned what its [contract](contracts.md) calls a failure, and the job passed.
  rules:
    - {when: {known_fault: contract}, outcome: failed}
    - {when: {known_fault: contract-crash}, outcome: crashed}
  examples:
    - {fun: http.query, return: {error: Connection refused}, expect: failed}
    - {fun: http.query, return: {body: '{"error": 1}'}, expect: ok}
    - {fun: ssh.set_auth_key, return: Invalid public key, expect: failed}
    - {fun: ssh.set_auth_key, return: no change, expect: ok}
    - {fun: wheel.key.accept, args: [nosuch], return: {}, expect: failed}
    - {fun: wheel.key.accept, args: ['web*'], return: {}, expect: ok}

swallowed-error:
  about: >-
    A function without a contract logged an error, or caught a connection or database error, and then returned False,
    None or something empty. On a minion, it needs the minion side. See [swallowed errors](swallowed-errors.md).
  rules:
    - {when: {known_fault: swallowed-error}, outcome: failed, reason: The function swallowed an error.}
  examples: []  # The return does not show the error.

lookup-retcode:
  about: >-
    A function worked, and the job failed with the exit code of a command that was only a lookup,
    or because the data that it returned has a false `result` or `success`.
  rules:
    - when: {known_fault: lookup-retcode}
      outcome: ok
      reason: The function worked, as its return shows. The retcode is not its result.
    - when: {known_fault: lookup-retcode, retcode: [1641, 3010]}
      outcome: changed
      reboot: true
      reason: The installer worked, and its exit code asks for a reboot.
  examples:
    - {fun: git.config_get, retcode: 1, return: null, expect: ok}
    - {fun: git.config_get, retcode: 128, return: null, expect: failed}
    - {fun: git.config_get, retcode: 1, return: 'ERROR: cwd is required', expect: failed}
    - {fun: cp.get_template, retcode: 1, return: /etc/motd, expect: ok}
    - {fun: cp.get_template, retcode: 1, return: '', expect: failed}
    - {fun: slsutil.renderer, retcode: 1, return: {tuned: false}, expect: ok}
    - {fun: slsutil.renderer, retcode: 1, return: 'The minion function caused an exception: Traceback', expect: crashed}
    - {fun: slsutil.renderer, retcode: 1, return: '[ERROR   ] Rendering exception occurred', expect: failed}
    - {fun: pillar.get, retcode: 1, return: {success: false}, expect: ok}
    - {fun: pillar.items, retcode: 1, return: {success: false, _errors: [No top file]}, expect: failed}
    - {fun: pkg.install, retcode: 3010, return: {7zip: {old: '', new: '24'}}, expect: changed, reboot: true}

relay:
  about: A function that runs another, such as `salt.execute` or `publish.publish`, passed though the other failed.
  rules:
    - {when: {known_fault: relay}, outcome: failed, reason: The call that it passed on failed.}
    - {when: {known_fault: relay-crash}, outcome: crashed, reason: The call that it passed on raised an exception.}
  examples:
    - {fun: runner.salt.cmd, args: [cp.get_file, 'salt://gone', /tmp/f], return: '', expect: failed}
    - {fun: runner.salt.cmd, args: [saltutil.cmd, web1, cmd.run], return: {web1: {ret: '', retcode: 3}}, expect: failed}
    - {fun: runner.salt.execute, args: [web1, file.file_exists], return: {web1: false}, expect: ok}
    - {fun: publish.publish, args: [web2, test.ping], return: {web2: 'Minion did not return. [Not connected]'}, expect: failed}
    - {fun: publish.publish, args: [web2, file.read], return: {web2: 'ERROR: disk full'}, expect: ok}
    - {fun: publish.publish, args: [web2, a.b], return: {web2: 'The minion function caused an exception: x'}, expect: crashed}
    - {fun: saltutil.runner, args: [deploy.go], return: false, expect: failed}

failed-fetch:
  about: "`fileserver.update` or `winrepo.update_git_repos` could not fetch a Git remote, and only logged that."
  rules:
    - {when: {known_fault: failed-fetch}, outcome: failed, reason: At least one Git remote was not fetched.}
  examples: []

slot:
  about: A state passed though the function in one of its slots failed. It needs the minion side.
  rules:
    - {when: {known_fault: failed-slot}, outcome: failed, reason: The state ran with the return of a slot that failed.}
  examples: []

parallel-check:
  about: >-
    Salt ignored the `check_cmd` of a `parallel` state. It needs the minion side, which runs the check after the state.
    A check that passes also passes the state. An audit moves no command, and so finds nothing.
  rules:
    - {when: {known_fault: failed-check}, outcome: failed, reason: The state's check_cmd failed.}
  examples: []

ignored-argument:
  about: >-
    A state passed, and Salt ignored a misspelt argument, a value or a requisite. It needs the minion side.
    See [what states ignore](state-checks.md#ignored-argument).
  rules:
    - {when: {known_fault: ignored-argument}, outcome: failed, reason: Salt ignored a part of this state.}
  examples: []  # For this rule and the next three, the return does not show the fault.

guard-error:
  about: >-
    A state passed, though Salt could not start its `unless` or `onlyif`, or fetch its source. It needs the minion side.
  rules:
    - {when: {known_fault: guard-error}, outcome: failed, reason: Salt passed this state without a guard or a source.}
  examples: []

work-not-done:
  about: A state passed, and a look afterwards shows that its work is not done. It needs the minion side.
  rules:
    - {when: {known_fault: work-not-done}, outcome: failed, reason: The state passed without doing its work.}
  examples: []

dry-run-pending:
  about: A dry run failed only for want of something that the real run would create. It needs the minion side.
  rules:
    - when: {known_fault: dry-run-pending}
      outcome: drift
      reason: The dry run lacks only what the real run creates.
  examples: []

state-comment:
  about: >-
    `service.masked`, `service.unmasked`, `win_firewall.add_rule`, `etcd.rm` or `pkgbuild.repo` passed with a comment
    that says it failed.
  rules:
    - match: {state: [service.masked, service.unmasked, win_firewall.add_rule, etcd.rm, pkgbuild.repo]}
      when:
        status: [ok, changed]
        output: '\A(Failed to (un)?mask service |Could not add rule|Unable to remove key|Invalidly-formatted .env. parameter)'
      outcome: failed
      reason: The state's comment says that it failed, and Salt left its result True.
  examples:
    - {state: service.masked, output: Failed to mask service web, expect: failed}
    - {state: service.masked, output: Service web is already masked, expect: ok}
    - {state: service.unmasked, output: Failed to unmask service web, expect: failed}
    - {state: win_firewall.add_rule, return: {changes: {new rule: RDP}, comment: Could not add rule}, expect: failed}
    - {state: etcd.rm, output: Unable to remove key, expect: failed}
    - {state: etcd.rm, output: Key does not exist, expect: ok}
    - {state: pkgbuild.repo, output: Invalidly-formatted 'env' parameter. See documentation., expect: failed}
    - {state: test.show_notification, output: Could not add rule, expect: ok}

command-exit:
  about: >-
    A [command](stock-commands.md) exited 0 though it failed (`salt-key`, `salt --progress`, `salt-run -a`)
    or matched nothing (`salt-key`, salt-ssh, `salt -b`, `--async`, `--progress`).
  rules: []  # There is no return to judge. patches/cli/command_exit.py sets the exit code.
  examples: []

module-run:
  about: A `module.run` state passed around a function that failed.
  rules:
    - {when: {known_fault: inner-failure}, outcome: failed, reason: The state passed though the function that it ran failed.}
  examples:
    - {state: module.run, id: s, return: {result: true, changes: {cmd.retcode: 1}}, expect: failed}
    - {state: module.run, id: s, return: {result: true, changes: {cmd.retcode: 0}}, expect: changed}
    - {state: module.run, id: s, name: file.chown, return: {result: true, changes: {ret: File not found}}, expect: failed}
    - {state: module.run, id: s, return: {result: true, changes: {deploy.go: {success: false, error: No disk.}}}, expect: failed}
    - {state: module.run, id: s, return: {result: true, changes: {vault.read_secret: {success: false}}}, expect: changed}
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
    - {when: {known_fault: reported-busy}, outcome: busy, reason: Salt's retcode or success flag missed that nothing ran.}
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

dropped-states:
  about: >-
    A run passed, though Salt left out states that were written: an SLS names a renderer that the minion lacks,
    or an id starts with `__`. The minion side also sees `state.disable` on Salt 3008, and `state.soft_kill`.
  rules:
    - {when: {known_fault: dropped-states}, outcome: failed, reason: Some states never ran.}
  examples: []  # It needs SLS files, which an example does not have.

ext-pillar-error:
  about: >-
    A state run passed, though an [external pillar](swallowed-errors.md#external-pillars) failed while the master
    compiled the pillar for it.
  rules:
    - {when: {known_fault: ext-pillar-error}, outcome: failed, reason: The run's pillar may have lacked data.}
  examples: []  # Only the master that compiled the pillar saw it.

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
  rules: []  # A step has many results, which judge/step_returns.py judges together.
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
