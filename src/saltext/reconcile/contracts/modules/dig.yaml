dig:  # After a failed query, the answer is empty and the retcode is dig's.
  A: question
  AAAA: question
  CNAME: question
  MX: question
  NS: question
  PTR: question
  SPF: question
  TXT: question
  a: question
  aaaa: question
  check_ip: question
  cname: question
  mx: question
  ns: question
  ptr: question
  spf: question
