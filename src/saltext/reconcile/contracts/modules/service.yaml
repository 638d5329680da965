# `runlevel` exits 1 where there is none, as in a container, and Salt goes on with a default.
debian_service:
  available: &answer {kind: question, lookup: [true, false], codes: 1}
  disable: &act {fails: false, ok: true}
  disabled: *answer
  enable: *act
  enabled: *answer
  force_reload: *act
  get_all: &names {kind: question, lookup: {is: list, except: [empty, {at: '*', equals: 'svcs:'}]}, codes: 1}
  get_disabled: *names
  get_enabled: *names
  missing: *answer
  reload: *act
  restart: *act
  start: *act
  status: question
  stop: *act
dummyproxy_service:
  enabled: *answer
  get_all: *names
  list: question
  restart: &proxy {doubt: it returns whatever the device answers, ok: [true, text, dict]}
  running: question
  start: *proxy
  status: question
  stop: *proxy
linux_service:
  available: *answer
  get_all: *names
  missing: *answer
  reload: *act
  restart: *act
  run: *act
  start: *act
  stop: *act
mac_service:
  available: *answer
  disable: &raises {kind: raises, ok: true}
  disabled: *answer
  enable: *raises
  enabled: *answer
  get_all: *names
  get_enabled: *names
  list: raises
  loaded: question
  missing: *answer
  restart: *raises
  show: raises
  start: *raises
  status: question
  stop: *raises
rest_service:
  enabled: *answer
  get_all: *names
  list: question
  restart: *proxy
  running: question
  start: *proxy
  status: question
  stop: *proxy
rh_service:
  available: *answer
  delete: {kind: raises, ok: [true, false]}  # False with retcode 0 says that it was already gone.
  disable: *act
  disabled: *answer
  enable: *act
  enabled: *answer
  get_all: *names
  get_disabled: *names
  get_enabled: *names
  missing: *answer
  reload: *act
  restart: *act
  start: *act
  status: question
  stop: *act
smf_service:
  available: *answer
  disable: *act
  disabled: *answer
  enable: *act
  enabled: *answer
  get_all: *names
  get_disabled: *names
  get_enabled: *names
  get_running: question
  get_stopped: question
  missing: *answer
  reload: *act
  restart: *act
  start: *act
  status: question
  stop: *act
ssh_service:
  enabled: *answer
  get_all: *names
  list: question
  restart: *proxy
  running: question
  start: *proxy
  status: question
  stop: *proxy
systemd_service:
  available: *answer
  disable: *act
  disabled: *answer
  enable: *act
  enabled: *answer
  execs: question
  force_reload: *raises
  get_all: *names
  get_disabled: *names
  get_enabled: *names
  get_running: question
  mask: raises
  masked: question
  missing: *answer
  offline: question
  reload: *raises
  restart: *raises
  show: raises
  start: *raises
  status: question
  stop: *act
  unmask: raises
upstart_service:
  available: *answer
  disable: *act
  disabled: *answer
  enable: *act
  enabled: *answer
  force_reload: *act
  full_restart: *act
  get_all: *names
  get_disabled: *names
  get_enabled: *names
  missing: *answer
  reload: *act
  restart: *act
  start: *act
  status: question
  stop: *act
win_service:
  available: *answer
  create: raises
  create_win_salt_restart_task: *act
  delete: *act
  disable: *act
  disabled: *answer
  enable: *act
  enabled: *answer
  execute_salt_restart_task: &task {fails: [false, {starts: restart-salt-minion not found}], ok: true}
  get_all: *names
  get_disabled: *names
  get_enabled: *names
  getsid: raises
  info: raises
  missing: *answer
  modify: raises
  restart: *task
  start: *act
  status: question
  stop: *act
