state:
  apply: &run {judged_by: [reported-failure, empty-sls, error-value], tried: true}
  check_request: {kind: question, tried: true}
  clear_request: {kind: raises, tried: true}  # False says that it was already gone.
  disable: {kind: raises, tried: true}
  enable: {kind: raises, tried: true}
  graph: {kind: raises, tried: true}
  graph_highstate: {fails: {at: 0, is: text}, tried: true}
  high: &states {judged_by: [reported-failure, empty-sls], tried: true}
  highstate: *run
  id_exists: {kind: question, tried: true}
  # Salt 3008 reads the one state's result as if it were a whole run, and so sets retcode 2 after a pass too.
  low: {kind: raises, lookup: {at: result, is: true}, codes: 2, tried: true}
  orchestrate: *states
  pkg: {fails: {equals: {}}, reason: 'The package of states is missing, or does not have that checksum.', rule: error-value}
  request: {kind: raises, tried: true}
  run_request: {fails: {equals: {}}, reason: 'There is no request of this name, so no state ran.', tried: true}
  show_highstate: {kind: raises, tried: true}
  show_low_sls: {kind: raises, tried: true}
  show_lowstate: {fails: {at: '*', is: text}, tried: true}
  show_sls: {kind: raises, tried: true}
  show_state_usage: {kind: raises, tried: true}
  show_states: {kind: raises, tried: true}
  show_top: {kind: raises, tried: true}
  single: *states
  sls: *states
  sls_exists: {kind: question, doubt: 'it sets retcode 1 with False, both for an SLS that is missing and for one that does not render', tried: true}
  sls_id: *states
  template: *states
  template_str: *states
  test: *states
  top: *states
