git:
  config_get:
    - {passes: [core.bare, '{dir}'], before: [[git.init, '{dir}']], needs: git}
    - {leaks: [demo.unset, '{dir}'], before: [[git.init, '{dir}']], needs: git}
    - {raises: [demo.unset, '{dir}/gone'], needs: git}
  config_get_regex: [{leaks: [^demo, null, '{dir}'], before: &new [[git.init, '{dir}']], needs: git}]
  config_get_regexp:
    - {passes: [^core, null, '{dir}'], before: *new, needs: git}
    - {leaks: [^demo, null, '{dir}'], before: *new, needs: git}
    - {raises: ['(', null, '{dir}'], before: *new, needs: git}
  config_set: [{passes: [demo.key, a, null, '{dir}'], before: *new, needs: git}]
  is_worktree: [{passes: ['{dir}'], needs: git}]
  merge_base:
    - leaks: ['{dir}', [HEAD, HEAD~1], false, true]
      before:
        - [git.init, '{dir}']
        - &commit [git.commit, '{dir}', a, --allow-empty, -c user.name=a -c user.email=a@localhost]
        - *commit
      needs: git
    - {raises: ['{dir}', [nosuch, other], false, true], before: *new, needs: git}
  remote_get: [{passes: ['{dir}'], before: [[git.init, '{dir}'], [git.remote_set, '{dir}', '{dir}/other']], needs: git}, {raises: ['{dir}'], before: *new, needs: git}]
  remote_set: [{passes: ['{dir}', '{dir}/other'], before: *new, needs: git}]
  version: [{passes: [], needs: git}]
  worktree_prune: [{passes: ['{dir}'], before: *new, needs: git}]
  list_worktrees: [{passes: ['{dir}'], before: [[git.init, '{dir}']], needs: git}]
  submodule: [{passes: ['{dir}', status], before: [[git.init, '{dir}']], needs: git}]
