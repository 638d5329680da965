kernelpkg_linux_apt:
  active: question
  needs_reboot: question
  upgrade: raises
  upgrade_available: question
kernelpkg_linux_yum:
  active: question
  latest_available: question
  latest_installed: question
  list_installed: question
  needs_reboot: question
  upgrade: raises
  upgrade_available: question
