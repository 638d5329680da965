win_iis:
  create_app: &act {fails: false}
  create_apppool: raises
  create_backup: *act
  create_binding: *act
  create_cert_binding: *act
  create_site: raises
  create_vdir: *act
  get_container_setting: raises
  get_webapp_settings: {kind: question, doubt: it returns no settings too when it cannot read PowerShell's answer}
  get_webconfiguration_settings: raises
  list_apppools: question
  list_apps: question
  list_backups: question
  list_bindings: question
  list_cert_bindings: question
  list_sites: question
  list_vdirs: question
  list_worker_processes: question
  modify_binding: *act
  modify_site: *act
  remove_app: *act
  remove_apppool: raises
  remove_backup: *act
  remove_binding: *act
  remove_cert_binding: *act
  remove_site: raises
  remove_vdir: *act
  restart_apppool: *act
  restart_site: *act
  set_container_setting: *act
  set_webapp_settings: *act
  set_webconfiguration_settings: *act
  start_apppool: *act
  start_site: *act
  stop_apppool: *act
  stop_site: *act
