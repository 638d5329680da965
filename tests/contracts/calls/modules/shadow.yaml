# With `root`, these read and write only the files in the call's own folder.
linux_shadow:
  info: [{passes: [nosuchuser, '{dir}'], files: &files {etc/shadow: "root:!x:100:1:90:7:30:200:\n"}}]
  lock_password: [{passes: [root, '{dir}'], files: *files}, {fails: [nosuchuser, '{dir}'], files: *files}]
  set_date: [{passes: [root, 100, '{dir}'], files: *files}, &nobody {fails: [nosuchuser, 1, '{dir}'], files: *files}]
  set_expire: [{passes: [root, 200, '{dir}'], files: *files}, *nobody]
  set_inactdays: [{passes: [root, 30, '{dir}'], files: *files}, *nobody]
  set_maxdays: [{passes: [root, 90, '{dir}'], files: *files}, *nobody]
  set_mindays: [{passes: [root, 1, '{dir}'], files: *files}, *nobody]
  set_password:
    - {passes: [root, y], with: {root: '{dir}'}, files: *files}
    - {fails: [nosuchuser, y], with: {root: '{dir}'}, files: *files}
    - {fails: [root, y], with: {root: '{dir}'}}
  set_warndays: [{passes: [root, 7, '{dir}'], files: *files}, *nobody]
  unlock_password: [{passes: [root, '{dir}'], files: {etc/shadow: "root:x:::::::\n"}}, {fails: [nosuchuser, '{dir}'], files: *files}]
