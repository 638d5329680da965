http:
  query: {fails: {has: error, except: {query: 'status >= `300` && status < `400`'}}, tried: true}
  update_ca_bundle: {doubt: It returns None whether or not the bundle was fetched.}
  wait_for_successful_query: {fails: {has: [error, Error]}, tried: true}
