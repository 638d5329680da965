# A failed job is data here: the lookup has worked.
jobs:
  active: {kind: question, doubt: it returns no jobs too when the master could not be reached, tried: true}
  exit_success: {kind: question, tried: true}
  last_run: {kind: question, tried: true}
  list_job: {fails: {query: &unknown 'Error && !Result'}, reason: &why 'The job cache has no job with this jid, or could not be read.', tried: true}
  list_jobs: {kind: question, tried: true}
  list_jobs_filter: {kind: question, tried: true}
  lookup_jid: {fails: {starts: Requested returner could not be loaded}, tried: true}
  master: {kind: question, tried: true}
  print_job: {fails: {at: '*', query: *unknown}, reason: *why, tried: true}
