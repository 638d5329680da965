sysmod:
  list_runner_functions: {kind: question, tried: true}
  list_runners: {kind: question, tried: true}
  list_state_functions: question
  list_state_modules: question
  runner_argspec: {kind: question, tried: true}
  runner_doc: {kind: question, tried: true}
  state_argspec: question
  state_doc: question
  state_schema: question
