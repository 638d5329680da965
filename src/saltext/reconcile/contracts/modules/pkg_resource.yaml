pkg_resource:
  add_pkg: {doubt: 'It changes its argument in place, and returns None whether or not that worked.', tried: true}
  pack_sources: {doubt: Malformed sources give the same empty dict as no sources., tried: true}
  parse_targets: {fails: {equals: [[null, null]]}, reason: 'The packages are missing, malformed or given in two ways.', tried: true}
  sort_pkglist: {doubt: 'It changes its argument in place, and returns None whether or not that worked.', tried: true}
  stringify: {doubt: 'It changes its argument in place, and returns None whether or not that worked.', tried: true}
  version: {kind: question, tried: true}
  version_compare: {kind: question, tried: true}
