aptpkg:
  add_repo_key:
    - {passes: ['{url}/key'], with: {aptkey: false, keydir: '{dir}/keys'}, files: {key: a key, keys/other: ''}}
    - {fails: ['{url}/absent'], with: {aptkey: false, keydir: '{dir}'}}
  file_dict: [{passes: [dpkg]}, {raises: [no-such-package]}]
  file_list: [{passes: [dpkg]}, {raises: [no-such-package]}]
  get_repo_keys:
    - {passes: [], with: {aptkey: false, keydir: '{dir}'}}
    - {fails: [], with: {aptkey: false, keydir: '{dir}/absent'}}
  get_selections: [{passes: [dpkg]}, {passes: [no-such-package]}]
  list_pkgs: [{passes: []}]
  owner: [{passes: [/usr/bin/dpkg]}, {leaks: ['{dir}']}, {leaks: [/usr/bin/dpkg, '{dir}']}]
  unhold: [{fails: [no-such-package]}]
  version: [{passes: [dpkg]}, {passes: [no-such-package]}]
  version_cmp: [{passes: ['2.0', '1.0']}]
  which: [{passes: [/usr/bin/dpkg], salt: [3008]}, {leaks: ['{dir}'], salt: [3008]}]
