cmdmod:
  exec_code: &command {judged_by: [timed-out, negative-retcode]}
  exec_code_all: *command
  powershell: *command
  powershell_all: *command
  retcode: *command
  run: *command
  run_all: *command
  run_chroot: *command
  run_stderr: *command
  run_stdout: *command
  script: &script {judged_by: [missing-script, timed-out, negative-retcode]}
  script_retcode: *script
  shell: *command
  shell_info: {fails: {has: error}, rule: error-value}
  tty: {fails: {has: Error}, rule: error-value}
