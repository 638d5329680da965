x509_v2:
  get_signing_policy: [{passes: [nosuch], salt: [3008]}]
  sign_remote_certificate: [{fails: [nosuch, {}], salt: [3008]}]
