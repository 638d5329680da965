asymmetric:
  verify: {fails: {has: message, query: 'res == `false`'}}
