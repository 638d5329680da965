gpg:
  create_key: {fails: &refused {has: [message, comment], query: 'res == `false`'}, tried: true}
  decrypt: {fails: [*refused, {is: false, reason: The data was not decrypted.}], tried: true}
  delete_key:
    fails: {has: message, query: 'res == `false`', except: {at: message, equals: Key not available in keychain.}}
    doubt: Salt 3006 reports success even if gpg kept the key.
    tried: true
  encrypt: {fails: [*refused, {is: false, reason: The data was not encrypted.}], tried: true}
  export_key: {fails: [false, {at: res, is: false}], reason: No key was exported., tried: true}
  get_key: {kind: question, tried: true}
  get_secret_key: {kind: question, tried: true}
  import_key: {fails: *refused, tried: true}
  list_keys: {kind: question, tried: true}
  list_secret_keys: {kind: question, tried: true}
  read_key: question
  receive_keys:
    fails: [*refused, {at: [message, '*'], starts: Unable to add key}]
    doubt: On Salt 3006, a key server that is down gives the same return as a key that was updated.
  search_keys: {doubt: A key server that is down gives the same empty list as a search that finds nothing.}
  sign: {fails: empty, reason: Nothing was signed. The secret key or its passphrase may be missing., tried: true}
  trust_key: {fails: [*refused, {starts: 'ERROR: '}]}
  verify: {fails: *refused, tried: true}
