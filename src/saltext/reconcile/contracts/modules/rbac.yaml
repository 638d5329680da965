rbac_solaris:
  auth_add: &added {fails: {at: '*', equals: [Unknown, Failed]}, reason: A name is unknown or was not added.}
  auth_get: question
  auth_rm: &removed {fails: {at: '*', equals: Failed}, reason: A name was not removed.}
  profile_add: *added
  profile_rm: *removed
  role_add: *added
  role_rm: *removed
