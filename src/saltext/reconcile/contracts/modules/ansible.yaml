ansiblegate:
  call: {fails: {has: Error, query: Exitcode || Output}}
  discover_playbooks: question
  playbooks: raises
