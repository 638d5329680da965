cmdmod:
  exec_code: &command {judged_by: [timed-out, negative-retcode]}
  exec_code_all: *command
  has_exec: {kind: question, tried: true}
  powershell: *command
  powershell_all: *command
  retcode: *command
  run: *command
  run_all: *command
  run_bg: {doubt: the command has not ended when the job returns}
  run_chroot: *command
  run_stderr: *command
  run_stdout: *command
  script: &script {judged_by: [missing-script, timed-out, negative-retcode]}
  script_retcode: *script
  shell: *command
  shell_info: {fails: {has: error}, rule: error-value}
  shells: {kind: question, tried: true}
  tty: {fails: {has: Error}, rule: error-value}
  which: {kind: question, tried: true}
  which_bin: {kind: question, tried: true}
