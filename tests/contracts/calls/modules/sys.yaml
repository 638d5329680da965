sysmod:
  list_runner_functions: [{passes: [jobs]}]
  list_runners: [{passes: [jobs]}]
  runner_argspec: [{passes: [test.arg]}]
  runner_doc: [{passes: [test.arg]}]
