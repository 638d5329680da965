hashutil:
  base64_b64decode: [{passes: ['']}]
  base64_decodestring: [{passes: ['']}]
  hmac_signature: [{passes: [a, secret, AAAA]}]
