saltcheck:
  run_test:
    - {passes: [], with: {test: {module_and_function: test.echo, args: [up], assertion: assertEqual, expected_return: up}}}
    - {fails: [], with: {test: {module_and_function: test.echo, args: [up], assertion: assertEqual, expected_return: down}}}
    - {fails: []}
