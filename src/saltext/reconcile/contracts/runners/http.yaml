http:
  query: {fails: {has: error, except: {query: 'status >= `300` && status < `400`'}}, tried: true}
  update_ca_bundle: {doubt: 'it always returns None, and only logs an error'}
