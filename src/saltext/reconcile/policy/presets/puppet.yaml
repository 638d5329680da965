about: "`puppet agent` and `puppet apply`, with or without detailed exit codes."
source: Puppet's application/agent.rb, application/apply.rb and transaction/report.rb
tried: true
rules:
  - match:
      tool: puppet
      subcommand: &runs {names: [agent, apply]}
      words:
        - &detailed [--detailed-exitcodes, --test, -t, '-t[vdo]', '-[vdo]t', '-t[vdo][vdo]', '-[vdo]t[vdo]', '-[vdo][vdo]t']
    when: {retcode: 2}
    outcome: changed
    priority: 1
    reason: Puppet exits 2 after a good run that changed something.
  - match: {tool: puppet, subcommand: *runs, words: [*detailed, [--noop]]}
    when: {retcode: 2}
    outcome: drift
    priority: 2
    reason: Puppet found something to change, and changed nothing.
  - match: {tool: puppet, subcommand: *runs, not_words: *detailed}
    when:
      status: [ok, changed]
      stderr: '^Error: (/Stage\[|/?[A-Z][\w:]*\[|Failed to apply catalog|Could not (retrieve catalog|run|apply complete catalog|prefetch|find a suitable provider|parse for environment))'
    outcome: failed
    priority: 3
    reason: Without detailed exit codes Puppet exits 0 when it fails, and its log has an error about a resource or the catalog.
  - match: {tool: puppet, subcommand: *runs}
    when: {retcode: 0, output: '^Notice: .*\(noop\)( \(corrective\))?$'}
    outcome: drift
    priority: 2
    reason: Puppet found something to change, and changed nothing.
  - match: {tool: puppet, subcommand: *runs, not_words: *detailed}
    when: {retcode: 0, output: '^Notice: /Stage\[.*\]/\w+: '}
    outcome: changed
    priority: 1
    reason: Puppet's log shows that it changed something.
  - match: {tool: puppet, subcommand: {names: agent}, words: [[--detailed-exitcodes]], not_words: [--test, -t]}
    when: {retcode: 2, stderr: '^Error: Could not retrieve catalog'}
    outcome: failed
    priority: 3
    reason: Puppet could not get its catalog, and applied the one that it had cached.
examples:
  - {command: puppet agent --onetime --no-daemonize --detailed-exitcodes, retcode: 2, expect: failed,
     output: 'Error: Could not retrieve catalog from remote server: Error 500 on SERVER'}
  - {command: puppet agent -vdt, retcode: 2, expect: changed}
  - {command: puppet apply site.pp, fun: cmd.run, args: [ignore_retcode=True], expect: failed,
     output: 'Error: /Stage[main]/Main/Exec[x]/returns: change failed'}
  - {command: puppet agent --test, retcode: 2, expect: changed}
  - {command: puppet agent -t --noop, retcode: 2, expect: drift}
  - {command: puppet apply --detailed-exitcodes site.pp, retcode: 4, expect: failed}
  - {command: puppet apply --detailed-exitcodes site.pp, retcode: 6, expect: failed}
  - {command: puppet apply site.pp, retcode: 2, expect: failed}
  - {command: puppet apply site.pp, output: 'Error: /Stage[main]/Main/Exec[x]/returns: change failed', expect: failed}
  - {command: puppet apply site.pp, output: 'Error: Facter: Permission denied', expect: ok}
  - {command: puppet apply site.pp, output: 'Notice: /Stage[main]/Main/File[/f]/ensure: created', expect: changed}
  - {command: '"C:\Program Files\Puppet Labs\Puppet\bin\puppet.bat" agent -t', retcode: 2, expect: changed}
  - {command: puppet resource service agent --test, retcode: 2, expect: failed}
  - {command: puppet agent --test | tee run.log, retcode: 2, expect: failed}
