sysmod:
  list_runner_functions: question
  list_runners: question
  list_state_functions: question
  list_state_modules: question
  runner_argspec: question
  runner_doc: question
  state_argspec: question
  state_doc: question
  state_schema: question
