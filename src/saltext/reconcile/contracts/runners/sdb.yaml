sdb:
  delete: {fails: false, reason: 'The URI or its profile is not valid, or the value was not deleted.'}
  get: {kind: question, data: true, doubt: 'it returns the URI itself when there is no such profile, which is how plain values pass through', tried: true}
  get_or_set_hash: {fails: [false, {starts: 'sdb://'}], reason: The URI or its profile is not valid., tried: true}
  # Some drivers return the value that they stored.
  set: {args: [uri, value], fails: {is: false, unless: 'value=[Ff]alse'}, reason: 'The URI or its profile is not valid, or the value was not stored.', tried: true}
