x509:
  create_certificate: raises
  create_crl: raises
  expired: question
  get_signing_policy: {fails: {starts: 'Signing policy '}, ok: dict}
  read_crl: raises
  read_csr: raises
  sign_remote_certificate: {fails: {is: text, except: &pem {starts: '-----BEGIN '}}, ok: [*pem, &signed {is: dict, except: {has: errors}}]}
  verify_crl: {kind: question, doubt: openssl's exit code may be the answer or an error}
  verify_private_key: question
  verify_signature: question
  will_expire: question
x509_v2:
  create_certificate: raises
  encode_certificate: raises
  expired: question
  expires: question
  get_signing_policy: {kind: question, ok: dict, tried: true}
  read_certificate: raises
  read_certificates: question
  sign_remote_certificate: {fails: {has: errors}, ok: *signed}
  verify_private_key: question
  verify_signature: question
  will_expire: question
