artifactory:
  get_release:
    - {passes: &app ['{http}', repo, org, app, jar, '1'], with: {target_dir: '{dir}'}, files: &jar {repo/org/app/1/app-1.jar: x}}
    - {fails: *app, with: {target_dir: '{dir}'}}
  get_snapshot:
    - {passes: *app, with: {target_dir: '{dir}'}, files: *jar}
    - {fails: *app, with: {target_dir: '{dir}'}}
