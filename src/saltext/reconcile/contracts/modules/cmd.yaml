cmdmod:
  exec_code: &command {judged_by: [timed-out, negative-retcode], tried: true}
  exec_code_all: *command
  has_exec: {kind: question, tried: true}
  powershell: {same_as: exec_code}
  powershell_all: {same_as: exec_code}
  retcode: *command
  run: *command
  run_all: *command
  run_bg: {doubt: the command has not ended when the job returns, tried: true}
  run_chroot: {same_as: exec_code}
  run_stderr: *command
  run_stdout: *command
  script: &script {judged_by: [missing-script, timed-out, negative-retcode], tried: true}
  script_retcode: *script
  shell: *command
  shell_info: {fails: {has: error}, rule: error-value}
  shells: {kind: question, tried: true}
  tty: {fails: {has: Error}, rule: error-value}
  which: {kind: question, tried: true}
  which_bin: {kind: question, tried: true}
