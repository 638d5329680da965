ssh_pki:
  sign_remote_certificate: [{fails: [nosuch, {}], salt: [3008]}]
