git:
  config_get:
    - {passes: [core.bare, '{dir}'], before: [[git.init, '{dir}']], needs: git}
    - {leaks: [demo.unset, '{dir}'], before: [[git.init, '{dir}']], needs: git}
    - {raises: [demo.unset, '{dir}/gone'], needs: git}
