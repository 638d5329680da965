cron:
  get_entry: question
  list_tab: question
  ls: question
  # Any other text is the error that crontab printed.
  rm: &removed {fails: {is: text, except: {equals: [absent, removed]}}}
  rm_env: *removed
  rm_job: *removed
  rm_special: *removed
  set_env: &written {fails: {is: text, except: {equals: [new, present, updated]}}}
  set_job: *written
  set_special: *written
  write_cron_file: {fails: false, reason: The crontab was not installed.}
  write_cron_file_verbose: raises
