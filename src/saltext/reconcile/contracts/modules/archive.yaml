archive:
  cmd_zip: {kind: raises, tried: true}
  gunzip: {kind: raises, tried: true}
  gzip: {kind: raises, tried: true}
  is_encrypted: {kind: question, tried: true}
  list: {kind: raises, tried: true}
  rar: raises
  tar: {kind: raises, tried: true}
  unrar: raises
  zip:
    fails: empty
    reason: Nothing was archived. The sources were not found, or the archive could not be written.
    doubt: After an error part of the way, it lists the files so far.
    tried: true
