auth:
  del_token: {doubt: 'False means that there is no such token, which is what deleting it is meant to achieve.', tried: true}
  mk_token: {fails: empty, reason: The master did not accept the credentials.}
