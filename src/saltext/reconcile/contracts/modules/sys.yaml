sysmod:
  list_runner_functions: {kind: question, tried: true}
  list_runners: {kind: question, tried: true}
  list_state_functions: {kind: question, tried: true}
  list_state_modules: {kind: question, tried: true}
  runner_argspec: {kind: question, tried: true}
  runner_doc: {kind: question, tried: true}
  state_argspec: {kind: question, tried: true}
  state_doc: {kind: question, tried: true}
  state_schema: {kind: question, tried: true}
