linux_acl:
  getfacl: raises
  version: raises
