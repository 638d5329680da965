macpackage:
  get_mpkg_ids: question
  get_pkg_id: question
  installed_pkgs: question
  mount: raises
  uninstall_app: raises
