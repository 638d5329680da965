debuild_pkgbuild:
  build: &built {fails: empty, reason: No package was built. The minion's log has the details.}
  make_repo: {doubt: Only the last package's exit code counts. The retcode in its return is also 1 if there were only source packages.}
  make_src_pkg: *built
rpmbuild_pkgbuild:
  build: *built
  make_repo: raises
  make_src_pkg: *built
