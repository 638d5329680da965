ssh:
  auth_keys: {kind: question, tried: true}
  check_key_file: {fails: {equals: {}}, reason: 'The source was not found, or holds no keys.', tried: true}
  check_known_host: &error {fails: {has: error}, tried: true}
  get_known_host_entries: *error
  hash_known_hosts: *error
  key_is_encrypted: question
  recv_known_host_entries: {fails: none, reason: The host sent no keys.}
  rm_auth_key: {fails: &kept {equals: Key not removed, reason: The file of authorized keys could not be rewritten.}, tried: true}
  rm_auth_key_from_file: {fails: [*kept, {equals: fail, reason: The source holds no keys.}], tried: true}
  rm_known_host: *error
  set_auth_key:
    fails:
      - {equals: [invalid, Invalid public key], reason: The public key is not valid.}
      - {equals: fail, reason: The user or the user's home folder does not exist.}
    tried: true
  set_auth_key_from_file: {fails: {equals: fail}, reason: "The source holds no keys, or the user or the user's home folder does not exist.", tried: true}
  set_known_host: *error
