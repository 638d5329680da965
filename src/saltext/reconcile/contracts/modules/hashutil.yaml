hashutil:
  base64_b64decode: {kind: raises, tried: true}
  base64_decodestring: {kind: raises, tried: true}
  hmac_signature: {kind: question, tried: true}
