winrepo:
  genrepo: {doubt: it leaves out a definition that does not render}
  update_git_repos: {judged_by: failed-fetch, fails: [{starts: Failed to update winrepo_remotes}, {at: '*', is: false, reason: At least one repository was not updated.}]}
