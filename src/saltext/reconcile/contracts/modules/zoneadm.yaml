zoneadm:
  attach: &act {fails: {at: status, is: false}, reason: zoneadm failed.}
  boot: *act
  clone: *act
  detach: *act
  halt: *act
  install: *act
  list: question
  move: *act
  ready: *act
  reboot: *act
  shutdown: *act
  uninstall: *act
  verify: *act
