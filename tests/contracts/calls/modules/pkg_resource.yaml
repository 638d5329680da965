pkg_resource:
  pack_sources: [{passes: [[{a: 'salt://a.deb'}]]}]
  parse_targets: [{passes: [dpkg]}, {fails: []}]
  version: [{passes: [no-such-package]}]
  version_compare: [{passes: ['2.0', <, '1.0']}]
  add_pkg: [{passes: [{}, a, '1']}]
  sort_pkglist: [{passes: [{a: ['1']}]}]
  stringify: [{passes: [{a: ['1']}]}]
