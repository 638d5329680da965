# A Windows installer exits with 1641 or 3010 when it has worked and needs a reboot. No other provider can give those codes.
win_pkg:
  compare_versions: question
  genrepo: raises
  get_package_info: question
  get_repo_data: question
  install:
    fails: &install_errors
      - {starts: [Must pass a single package, 'Failed to cache ']}
      - {at: '*', starts: 'Unable to locate package '}
      - {at: ['*', install status], equals: failed, reason: The installer failed.}
      - {at: '*', has: [ambiguous version, not found], reason: The package has no such version in the Windows repository.}
      - {at: '*', has: no installer, reason: The package definition names no installer.}
      - {at: '*', has: [unable to cache, failed to cache cache_file], reason: The installer could not be fetched.}
    lookup: dict
    codes: [1641, 3010]
  latest_version: question
  list_available: question
  list_pkgs: question
  list_repo_pkgs: question
  list_upgrades: question
  purge: {same_as: remove}
  refresh_db: {kind: raises, ok: dict}
  remove:
    fails: &remove_errors
      - {starts: [Must pass a single package, 'Failed to cache ']}
      - {at: '*', starts: 'Unable to locate package '}
      - {at: ['*', uninstall status], equals: failed, reason: The uninstaller failed.}
      - {at: ['*', current], matches: 'no definition, cannot removed$'}
      - {at: '*', has: no uninstaller defined, reason: The package definition names no uninstaller.}
      - {at: '*', has: unable to cache, reason: The uninstaller could not be fetched.}
    lookup: dict
    codes: [1641, 3010]
  upgrade: {doubt: 'It is not implemented, and its empty dict is also what the others return when nothing needs an upgrade.'}
  upgrade_available: question
  version: question
aixpkg:
  install: &install {kind: raises, ok: {is: any, except: *install_errors}, lookup: dict, codes: [1641, 3010]}
  list_pkgs: question
  remove: &remove {kind: raises, ok: {is: any, except: *remove_errors}, lookup: dict, codes: [1641, 3010]}
  upgrade_available: question
  version: question
aptpkg:
  add_repo_key: {fails: false, reason: The key was not added., tried: true}
  autoremove: {doubt: 'It ignores the exit code of apt-get, so a failure looks like nothing to remove.'}
  available_version: question
  del_repo: {kind: raises, ok: {starts: ['Repo ', 'File ']}}
  del_repo_key: {doubt: 'False means a malformed ID, or that the key was already gone.'}
  file_dict: {fails: {has: errors}, tried: true}
  file_list: {fails: {has: errors}, tried: true}
  get_repo_keys: {fails: false, reason: The folder of keys does not exist., tried: true}
  get_selections: {kind: question, tried: true}
  hold: &hold {fails: {at: ['*', result], is: false}, reason: A package was not held.}
  install: *install
  latest_version: question
  list_pkgs: {kind: question, tried: true}
  list_repo_pkgs: question
  list_upgrades: question
  mod_repo: raises
  owner: {kind: question, lookup: [empty, dict], codes: [1], tried: true}
  purge: *remove
  refresh_db: {ok: dict, doubt: 'False marks both an index that apt skipped and one that it could not fetch. With failhard=True the second raises.'}
  remove: *remove
  services_need_restart: question
  set_selections: {doubt: 'A selection that dpkg refused is left out of the changes, as is one that was already set.'}
  show: question
  unhold: &unhold {fails: {at: ['*', result], is: false}, reason: A package was not released from its hold.}
  upgrade: raises
  upgrade_available: question
  version: {kind: question, tried: true}
  version_cmp: {kind: question, tried: true}
  which: {kind: question, lookup: [empty, {matches: was not found in the database}], codes: [1], tried: true}
dummyproxy_pkg:
  install: *install
  installed: question
  list_pkgs: question
  remove: *remove
  version: question
mac_brew_pkg:
  available_version: question
  hold: *hold
  homebrew_prefix: question
  info_installed: question
  install: *install
  latest_version: question
  list_pkgs: question
  list_upgrades: question
  pin: *hold
  refresh_db: &refresh {fails: false, ok: [true, none], reason: The package database was not refreshed.}
  remove: *remove
  unhold: *unhold
  unpin: *unhold
  upgrade: raises
  upgrade_available: question
  version: question
mac_portspkg:
  available_version: question
  install: *install
  latest_version: question
  refresh_db: {kind: raises, ok: true}
  remove: *remove
  upgrade_available: question
  version: question
nixpkg:
  available_version: question
  install: *install
  latest_version: question
  list_pkgs: question
  list_upgrades: question
  refresh_db: *refresh
  remove: *remove
  uninstall: raises
  upgrade: raises
  version: question
pacmanpkg:
  available_version: question
  file_dict: &files {fails: {has: errors}}
  file_list: *files
  group_info: question
  group_list: question
  install: *install
  latest_version: question
  list_pkgs: question
  owner: &owner {kind: question, lookup: [empty, dict], codes: [1]}
  purge: *remove
  refresh_db: {kind: raises, ok: dict}
  remove: *remove
  upgrade: raises
  upgrade_available: question
  version: question
pkgin:
  available_version: question
  file_dict: *files
  file_list: *files
  install: *install
  latest_version: question
  list_pkgs: question
  list_upgrades: question
  purge: *remove
  refresh_db: {kind: raises, ok: true}
  remove: *remove
  search: question
  upgrade: raises
  version: question
pkgng:
  autoremove: raises
  available_version: question
  backup: raises
  check: {fails: {starts: 'One of depends, recompute'}}
  clean: raises
  delete: raises
  fetch: raises
  hold: *hold
  info: question
  install: *install
  latest_version: question
  list_locked: question
  list_pkgs: question
  list_upgrades: question
  lock: {fails: false, reason: The package was not locked.}
  locked: question
  parse_config: {fails: {starts: 'Unable to find '}}
  purge: *remove
  refresh_db: *refresh
  remove: *remove
  search: question
  stats: question
  unhold: *unhold
  unlock: {fails: false, reason: The package is still locked.}
  update: {fails: false, ok: true, reason: The package database was not refreshed.}
  updating: question
  upgrade: raises
  version: question
  version_cmp: question
  which: {kind: question, lookup: [empty, {matches: was not found in the database}], codes: [1]}
rest_pkg:
  install: *install
  installed: question
  list_pkgs: question
  remove: *remove
  version: question
solarisipspkg:
  available_version: question
  get_fmri: {kind: question, lookup: empty, codes: [1]}
  install: *install
  is_installed: {kind: question, lookup: false, codes: [1]}
  latest_version: question
  list_pkgs: question
  list_upgrades: question
  normalize_name: question
  purge: *remove
  refresh_db: *refresh
  remove: *remove
  search: question
  upgrade: raises
  upgrade_available: question
  version: question
solarispkg:
  install: *install
  list_pkgs: question
  purge: *remove
  remove: *remove
  upgrade_available: question
  version: question
ssh_pkg:
  install: *install
  list_pkgs: question
  remove: *remove
yumpkg:
  available_version: question
  clean_metadata: *refresh
  del_repo: {fails: {starts: 'Error: '}}
  diff: &diff {kind: question, lookup: dict, codes: [1]}
  download: &download {fails: {has: _error}}
  file_dict: *files
  file_list: *files
  get_locked_packages: question
  get_repo: question
  group_diff: question
  group_info: question
  group_install: raises
  group_list: question
  groupinstall: raises
  hold: *hold
  install: *install
  latest_version: question
  list_holds: question
  list_installed_patches: question
  list_patches: question
  list_pkgs: question
  list_repo_pkgs: question
  list_repos: question
  list_updates: question
  list_upgrades: question
  mod_repo: raises
  modified: &modified {kind: question, lookup: {at: '*', is: list}, codes: [1]}
  normalize_name: question
  owner: *owner
  purge: *remove
  refresh_db: *refresh
  remove: *remove
  services_need_restart: question
  unhold: *unhold
  update: {kind: raises, ok: dict}
  upgrade: raises
  upgrade_available: question
  version: question
  version_cmp: question
zypperpkg:
  del_repo: {kind: raises, ok: dict}
  diff: *diff
  download: *download
  file_dict: *files
  file_list: *files
  get_repo: question
  hold: *hold
  install: *install
  list_holds: question
  list_installed_patterns: question
  list_locks: question
  list_pkgs: question
  list_products: question
  list_provides: question
  list_repo_pkgs: question
  list_repos: question
  mod_repo: raises
  modified: *modified
  normalize_name: question
  owner: *owner
  purge: *remove
  refresh_db: {kind: raises, ok: dict}
  remove: *remove
  resolve_capabilities: question
  search: question
  unhold: *unhold
  upgrade: raises
  upgrade_available: question
  version: question
  version_cmp: question
