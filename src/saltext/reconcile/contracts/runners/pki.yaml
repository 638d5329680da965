pki:
  migrate_to_mmap: {doubt: it only logs a folder of keys that it could not read}
  status: question
