cmdmod:
  has_exec: [{passes: [no-such-program]}]
  shells: [{passes: []}]
  which: [{passes: [no-such-program]}]
  which_bin: [{passes: [[no-such-program]]}]
  exec_code: [{passes: [sh, 'echo Error: none']}]
  exec_code_all: [{passes: [sh, 'true']}]
  retcode: [{passes: ['true']}]
  run: [{passes: ['echo ERROR: only text']}]
  run_all: [{passes: ['true']}]
  run_bg: [{passes: ['true']}]
  run_stderr: [{passes: ['true']}]
  run_stdout: [{passes: ['true']}]
  script: [{passes: ['{url}/a.sh'], files: {a.sh: '#!/bin/sh

        '}}]
  script_retcode: [{passes: ['{url}/a.sh'], files: {a.sh: '#!/bin/sh

        '}}]
  shell: [{passes: ['true']}]
