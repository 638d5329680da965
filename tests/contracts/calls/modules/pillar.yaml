pillar:
  fetch: [{passes: [absent]}]
  file_exists: [{passes: [absent.sls]}]
  get: [{passes: [absent]}, {passes: [absent], with: {default: {_errors: [data]}}}]
  item: [{passes: [absent]}]
