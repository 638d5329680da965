chronos:
  has_job: question
  rm_job: {doubt: It returns True whatever the server answers.}
  update_job: {fails: {has: exception}, doubt: It does not look at the server's answer.}
