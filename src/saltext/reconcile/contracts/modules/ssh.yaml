ssh:
  set_auth_key:
    fails:
      - {equals: [invalid, Invalid public key], reason: The public key is not valid.}
      - {equals: fail, reason: The user or the user's home folder does not exist.}
    tried: true
