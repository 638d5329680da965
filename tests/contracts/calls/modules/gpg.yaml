gpg:
  create_key:
    - {passes: [], with: &home {gnupghome: '{dir}'}, needs: gpg}
    - {fails: [nosuchtype], with: *home, needs: gpg}
  decrypt:
    - passes: [null, null, '{dir}/secret']
      with: *home
      before:  # Salt 3008 looks for the folder in the environment, unless it is given as a keyword.
        - &point [environ.setval, GNUPGHOME, '{dir}']
        - &create [gpg.create_key, RSA, 1024, tried, a, null, RSA, 1024, null, false, null, '{dir}']
        - &unset [environ.setval, GNUPGHOME, false, true]
        - [gpg.encrypt, null, tried, plain, null, '{dir}/secret', null, false, true, '{dir}']
      needs: gpg
    - {fails: [null, plain], with: *home, needs: gpg}
    - {fails: [null, plain], with: {gnupghome: '{dir}', bare: true}, needs: gpg}
  delete_key:
    - {passes: [nosuch], with: *home, needs: gpg, salt: [3007, 3008]}
    - {fails: [], with: *home, needs: gpg}
  encrypt:
    - {passes: [null, tried, plain], with: *home, before: &key [*point, *create, *unset], needs: gpg}
    - {fails: [null, nosuch, plain], with: *home, needs: gpg}
  export_key: [{passes: [tried], with: *home, before: *key, needs: gpg}, {fails: [nosuch], with: *home, needs: gpg}]
  get_key: [{passes: [nosuch], with: *home, needs: gpg}]
  get_secret_key: [{passes: [nosuch], with: *home, needs: gpg}]
  import_key:
    - passes: [null, '{dir}/key']  # It is already in the keychain.
      with: *home
      before: [*point, *create, *unset, [gpg.export_key, tried, false, null, '{dir}', false, '{dir}/key']]
      needs: gpg
    - {fails: [no key], with: *home, needs: gpg}
  list_keys: [{passes: [], with: *home, needs: gpg}]
  list_secret_keys: [{passes: [], with: *home, needs: gpg}]
  sign:
    - {passes: [null, tried, plain], with: *home, before: *key, needs: gpg}
    - {fails: [null, nosuch, plain], with: *home, needs: gpg}
  trust_key: [{fails: [nosuch, null, fully], with: *home, needs: gpg, salt: [3007, 3008]}]
  verify:
    - passes: [null, null, '{dir}/signed']
      with: *home
      files: {a: x}
      before: [*point, *create, *unset, [gpg.sign, null, tried, null, '{dir}/a', '{dir}/signed', false, '{dir}']]
      salt: [3007, 3008]  # Salt 3006 raises KeyError for a key that it trusts ultimately.
      needs: gpg
    - {fails: [unsigned], with: *home, needs: gpg}
