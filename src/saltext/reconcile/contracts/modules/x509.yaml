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
  create_certificate: {kind: raises, tried: true}
  encode_certificate: {kind: raises, tried: true}
  expired: {kind: question, tried: true}
  expires: {kind: question, tried: true}
  get_signing_policy: {kind: question, ok: dict, tried: true}
  read_certificate: {kind: raises, tried: true}
  read_certificates: {kind: question, tried: true}
  sign_remote_certificate: {fails: {has: errors}, ok: *signed}
  verify_private_key: {kind: question, tried: true}
  verify_signature: {kind: question, tried: true}
  will_expire: {kind: question, tried: true}
