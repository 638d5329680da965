npm:
  cache_clean: {fails: false, reason: npm did not clean its cache.}
  install: raises
  uninstall: {fails: false, reason: npm did not remove the package.}
