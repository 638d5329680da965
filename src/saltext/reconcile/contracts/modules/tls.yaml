tls:
  ca_exists: question
  # Its only commands are those of `onlyif` and `unless`.
  create_ca: {kind: raises, lookup: [none, {starts: ['Created Private Key: ', 'Certificate for CA named ']}]}
  create_ca_signed_cert:
    fails:
      - {has: retcode, reason: The CA or the certificate request does not exist.}
      - {equals: {}, reason: '`type_ext` needs a `cert_type`.'}
  create_csr: {fails: {matches: '\ACertificate for CA named .* does not exist'}}
  create_empty_crl: &missing {fails: &none {starts: 'There is no '}}
  create_pkcs12: *missing
  create_self_signed_cert: raises
  revoke_cert: {fails: [*none, {has: retcode, reason: 'The list of revoked certificates was not written.'}]}
  validate: {fails: {at: error, starts: [Empty CRL requested, CRL creation not supported, CRL loading not supported]}}  # Any other is the answer.
