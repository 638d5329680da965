state:
  graph: &graph {fails: [{is: list, reason: &render The SLS was not found or did not render.}, &each {at: '*', is: list, reason: *render}], tried: true}
  graph_highstate: *graph
  orch: &run {judged_by: [reported-failure, step-result], tried: true}
  orch_show_sls: &show {fails: *each, tried: true}
  orchestrate: *run
  orchestrate_high: *run
  orchestrate_show_sls: {<<: *show, tried: true}
  orchestrate_single: *run
  pause: raises
  resume: raises
  rm_pause: raises
  set_pause: raises
  sls: *run
  soft_kill: raises
