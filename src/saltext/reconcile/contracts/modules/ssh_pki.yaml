ssh_pki:
  expires: question
  read_certificate: raises
  sign_remote_certificate: {fails: {has: errors}}
  verify_private_key: question
  verify_signature: question
