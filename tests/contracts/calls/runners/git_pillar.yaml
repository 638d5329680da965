git_pillar:
  update:
    - passes: []
      before: [[cmd.run, 'git init -q -b main {dir}'], [cmd.run, 'git -C {dir} -c user.name=a -c user.email=a@example.invalid commit -q --allow-empty -m one']]
      config: {ext_pillar: [git: ['main file://{dir}']]}
      needs: git
    - {fails: [], config: {ext_pillar: [git: ['main file://{dir}/gone.git']]}, needs: git}
