useradd:
  add: {fails: false, ok: true, doubt: 'it returns True though the groups or the full name could not be set'}
  chfullname: {<<: &act {fails: false, ok: true}, tried: true}
  # Given a group's name, it compares that with the new number, and returns False after a good change.
  chgid: {<<: &gid {args: [name, gid], fails: {is: false, if: 'gid=[0-9]*'}, ok: [true, false]}, tried: true}
  chgroups: *act
  chhome: {<<: *act, tried: true}
  chhomephone: {<<: *act, tried: true}
  chloginclass: *act
  chother: {<<: *act, tried: true}
  chroomnumber: {<<: *act, tried: true}
  chshell: {<<: *act, tried: true}
  chuid: {<<: *act, tried: true}
  chworkphone: {<<: *act, tried: true}
  delete: *act
  get_loginclass: {kind: question, tried: true}
  info: {kind: question, tried: true}
  rename: &renamed {doubt: 'it returns False after a good rename too', ok: [true, false]}
mac_user:
  add: {kind: raises, ok: true}
  chfullname: *act
  chgid: *act
  chgroups: {args: [name, groups, append], fails: {is: false, unless: append}, ok: [true, false]}
  chhome: *act
  chshell: *act
  chuid: *act
  delete: *act
  disable_auto_login: *act
  enable_auto_login: *act
  get_auto_login: question
  info: question
  rename: *renamed
pw_user:
  add: *act
  chfullname: *act
  chgid: *gid
  chgroups: *act
  chhome: *act
  chhomephone: *act
  chloginclass: *act
  chroomnumber: *act
  chshell: *act
  chuid: *act
  chworkphone: *act
  delete: *act
  get_loginclass: question
  getent: question
  info: question
  rename: *act
solaris_user:
  add: *act
  chfullname: *act
  chgid: *gid
  chgroups: *act
  chhome: *act
  chhomephone: *act
  chroomnumber: *act
  chshell: *act
  chuid: *act
  chworkphone: *act
  delete: *act
  getent: question
  info: question
  rename: *act
win_useradd:
  add: {fails: [false, {is: text, except: &exists {starts: The account already exists}}], ok: [true, *exists]}
  addgroup: *act
  chfullname: &update {fails: text, ok: true}
  chgroups: *act
  chhome: *act
  chprofile: *update
  delete: {fails: [false, {is: text, except: &gone {starts: The user name could not be found}}], ok: [true, *gone]}
  getent: question
  info: question
  list_groups: question
  list_users: {doubt: it returns None when Windows does not list the users}
  removegroup: *act
  rename: *act
  setpassword: *act
  update: *update
