state:
  apply: &run {judged_by: [reported-failure, empty-sls, error-value]}
  highstate: *run
  pkg: {fails: {equals: {}}, reason: 'The package of states is missing, or does not have that checksum.', rule: error-value}
  show_lowstate: {fails: {at: '*', is: text}, tried: true}
  sls: {judged_by: [reported-failure, empty-sls]}
