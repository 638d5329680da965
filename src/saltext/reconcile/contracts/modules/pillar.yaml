pillar:
  data: {same_as: items, tried: true}
  ext: &errors {data: true, fails: {has: _errors}, reason: &reason The pillar did not render. The master's log has the details., rule: pillar-errors, tried: true}
  fetch: {kind: question, data: true, tried: true}
  file_exists: {kind: question, tried: true}
  get: {kind: question, data: true, tried: true}
  item: {kind: question, data: true, tried: true}
  items: *errors
  ls: {fails: {at: '*', equals: _errors}, reason: *reason, rule: pillar-errors, tried: true}
  obfuscate: *errors
  raw: *errors
