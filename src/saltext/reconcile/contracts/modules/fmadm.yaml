solaris_fmadm:
  acquit: &error {fails: {has: Error}}
  config: *error
  faulty: question
  flush: *error
  healthy: question
  list: *error
  load: *error
  repaired: *error
  replaced: *error
  reset: *error
  show: *error
  unload: *error
