incron:
  # Any other text is an error message.
  rm: &removed {fails: {is: text, except: {equals: [absent, removed]}}}
  rm_job: *removed
  set_job: {fails: {is: text, except: {equals: [new, present, updated]}}}
  write_incron_file: {fails: false, reason: The table was not installed.}
