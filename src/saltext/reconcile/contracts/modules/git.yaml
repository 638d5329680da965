git:
  config_get: {kind: question, lookup: none, codes: 1, tried: true}
  config_get_regex: {kind: question, lookup: empty, codes: 1, tried: true}
  config_get_regexp: {same_as: config_get_regex, tried: true}
  config_set: {kind: raises, tried: true}
  is_worktree: {kind: question, tried: true}
  list_worktrees: {kind: raises, tried: true}
  merge_base: {kind: question, lookup: false, codes: 1, tried: true}  # With is_ancestor. An unknown commit gives 128.
  remote_get: {kind: raises, tried: true}
  remote_set: {kind: raises, tried: true}
  submodule: {kind: raises, tried: true}
  version: {fails: [{equals: unknown}, {at: 0, equals: unknown}], reason: The version of git could not be read., tried: true}
  worktree_prune: {kind: raises, tried: true}
