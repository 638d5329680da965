pillar:
  data: {same_as: items}
  ext: &errors {fails: {has: _errors}, reason: &reason The pillar did not render. The master's log has the details., rule: pillar-errors}
  items: *errors
  ls: {fails: {at: '*', equals: _errors}, reason: *reason, rule: pillar-errors}
  obfuscate: *errors
  raw: *errors
