groupadd:
  add: &changed {fails: false, ok: true}
  adduser: *changed
  chgid: {fails: false, reason: 'The group does not exist, or its ID was not changed.', tried: true}
  delete: *changed
  deluser: *changed
  info: {kind: question, tried: true}
  members: {fails: false, reason: The group's members were not set.}
aix_group:
  add: *changed
  adduser: *changed
  chgid: {same_as: groupadd.chgid}
  delete: *changed
  deluser: *changed
  getent: question
  info: question
  members: {same_as: groupadd.members}
mac_group:
  add: *changed
  adduser: *changed
  chgid: {same_as: groupadd.chgid}
  delete: *changed
  deluser: *changed
  info: question
  members: {same_as: groupadd.members}
pw_group:
  add: *changed
  adduser: *changed
  chgid: {same_as: groupadd.chgid}
  delete: *changed
  deluser: *changed
  getent: question
  info: question
  members: {same_as: groupadd.members}
solaris_group:
  add: *changed
  chgid: {same_as: groupadd.chgid}
  delete: *changed
  getent: question
  info: question
win_groupadd:
  add: &either {doubt: 'It returns False after an error, and also if there was nothing to change.'}
  adduser: *either
  delete: *either
  deluser: *either
  getent: question
  info: question
  members: {same_as: groupadd.members}
