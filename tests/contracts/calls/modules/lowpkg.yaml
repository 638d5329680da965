dpkg_lowpkg:
  file_dict: [{passes: [dpkg]}]
  file_list: [{passes: [dpkg]}]
  list_pkgs: [{passes: [dpkg]}, {raises: [no-such-package]}]
