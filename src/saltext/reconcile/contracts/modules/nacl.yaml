nacl:
  dec_file: raises
  enc_file: raises
