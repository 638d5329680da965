win_pki:
  export_cert: &act {fails: false}
  get_cert_file: {fails: {equals: {}}, reason: 'The file was not found, or holds no certificate.'}
  get_certs: question
  get_stores: question
  import_cert: *act
  remove_cert: *act
  test_cert: question
