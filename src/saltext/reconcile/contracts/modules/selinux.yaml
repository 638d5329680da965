selinux:
  fcontext_add_policy: raises
  fcontext_apply_policy: {doubt: 'it returns an error too when the labels were already right'}
  fcontext_delete_policy: raises
  fcontext_policy_is_applied: question
  getconfig: question
  getenforce: question
  getsebool: question
  getsemod: question
  install_semod: &act {fails: false}
  list_sebool: raises
  list_semod: raises
  remove_semod: *act
  selinux_fs_path: question
  setenforce: {fails: {starts: 'Invalid mode '}}
  setsebool: *act
  setsebools: {fails: [false, {equals: {}, reason: The booleans must be given as a dict.}]}
  setsemod: *act
