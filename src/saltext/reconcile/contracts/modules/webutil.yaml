webutil:
  userdel: {fails: {starts: 'Error: '}}
  verify: {kind: question, lookup: false, codes: 3}  # htpasswd exits 3 for a wrong password.
