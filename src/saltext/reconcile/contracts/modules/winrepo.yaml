winrepo:
  genrepo: {doubt: it leaves out a definition that does not render}
  show_sls: {fails: [{matches: '\ASoftware definition .* not found\z'}, {at: Message, starts: 'Failed to compile '}]}
  update_git_repos: {fails: [{starts: Failed to update winrepo_remotes}, {at: '*', is: false, reason: At least one repository was not updated.}]}
