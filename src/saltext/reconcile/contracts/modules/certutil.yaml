win_certutil:
  add_store: raises
  del_store: raises
  get_cert_serial: {fails: none, reason: No serial number could be read from the file., lookup: {matches: '\A[0-9a-fA-F]+\z'}}
  get_stored_cert_serials: question
