win_task:
  add_action: &edit {fails: text}
  add_trigger: *edit
  clear_triggers: *edit
  create_folder: &act {fails: false}  # Text says that it was already so.
  create_task: {fails: false, doubt: it drops the errors of a bad action or trigger}
  create_task_from_xml: *act
  delete_folder: *act
  delete_task: *act
  edit_task: *edit
  info: &unknown {fails: &no_task {matches: ' not found in '}}
  run: &run {fails: [false, *no_task]}
  run_wait: *run
  status: *unknown
  stop: *run
