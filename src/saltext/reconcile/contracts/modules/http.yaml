http:
  query: {fails: {has: error, except: {query: 'status >= `300` && status < `400`'}}, tried: true}
