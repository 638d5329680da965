nfs3:
  reload_exports: raises
