dpkg_lowpkg:
  bin_pkg_info: {kind: raises, ok: dict}
  file_dict: {fails: {has: errors}, tried: true}
  file_list: {kind: raises, tried: true}
  list_pkgs: {kind: raises, tried: true}
  unpurge: {doubt: It drops the exit code of dpkg. A failure looks like nothing to change.}
rpm_lowpkg:
  bin_pkg_info: {fails: none, reason: The file could not be read as a package.}
  checksum: question
  diff: {kind: question, lookup: {starts: ['--- A ', "File '"]}, codes: [1]}
  file_dict: {fails: {has: errors}}
  file_list: raises
  info: question
  list_pkgs: question
  modified: {kind: question, lookup: {at: '*', is: list}, codes: [1]}
  owner: {kind: question, lookup: [empty, dict], codes: [1]}
  version_cmp: question
