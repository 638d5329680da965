saltcheck:
  run_test:
    - {passes: [], with: {test: {module_and_function: test.echo, args: [up], assertion: assertEqual, expected_return: up}}}
    - {fails: [], with: {test: {module_and_function: test.echo, args: [up], assertion: assertEqual, expected_return: down}}}
    - {fails: []}
  run_state_tests:
    - {passes: [a], files: {a.sls: 'a: test.nop', saltcheck-tests/a.tst: 'up: {module_and_function: test.ping, assertion: assertTrue}'}, config: &roots {file_roots: {base: ['{dir}']}}}
  state_apply:
    - {passes: [a], files: {a.sls: 'a: test.nop'}, config: *roots}
    - {fails: [a], files: {a.sls: 'a: test.fail_without_changes'}, config: *roots}
    - {fails: [nosuch], config: *roots}
  run_highstate_tests: [{passes: [], files: {a.sls: 'a: test.nop', top.sls: 'base: {''*'': [a]}', saltcheck-tests/a.tst: 'up: {module_and_function: test.ping, assertion: assertTrue}'}, config: {file_roots: {base: ['{dir}']}}}]
