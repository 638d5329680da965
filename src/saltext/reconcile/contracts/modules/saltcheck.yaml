saltcheck:
  run_highstate_tests: &tests {fails: {at: ['*', TEST RESULTS, Failed], is: nonzero}, reason: At least one test failed., doubt: an SLS that has no tests passes, tried: true}
  run_state_tests: {<<: *tests, tried: true}
  run_state_tests_ssh: {same_as: run_highstate_tests}
  run_test: {fails: [{at: status, starts: Fail, reason: The test failed or is not valid.}, {equals: Test argument must be a dictionary}], tried: true}
  # It runs the states through a loader of its own, so their retcode is lost.
  state_apply:
    fails:
      - {at: 0, is: text}
      - {at: ['*', result], is: false, reason: At least one state failed.}
    tried: true
