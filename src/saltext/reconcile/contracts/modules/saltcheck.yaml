saltcheck:
  run_test: {fails: [{at: status, starts: Fail}, {equals: Test argument must be a dictionary}], tried: true}
