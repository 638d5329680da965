pillar:
  data: {same_as: items}
  ext: &errors {fails: {has: _errors}, reason: &reason The pillar did not render. The master's log has the details., rule: pillar-errors}
  fetch: {kind: question, tried: true}
  file_exists: {kind: question, tried: true}
  get: {kind: question, tried: true}
  item: {kind: question, tried: true}
  items: *errors
  ls: {fails: {at: '*', equals: _errors}, reason: *reason, rule: pillar-errors}
  obfuscate: *errors
  raw: *errors
