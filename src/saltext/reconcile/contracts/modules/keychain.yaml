mac_keychain:
  get_friendly_name: raises
  get_hash: {kind: question, lookup: false, codes: 44}  # The keychain has no such certificate.
  list_certs: {doubt: 'An empty keychain and a missing one give the same return and the same exit code.'}
