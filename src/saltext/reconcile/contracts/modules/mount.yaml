mount:
  active: {kind: question, args: [extended], lookup: {at: '*', has: mountid, if: extended}, codes: [2], tried: true}
  get_device_from_path: {kind: question, tried: true}
  is_fuse_exec: {kind: question, lookup: false, codes: [1], tried: true}
  is_mounted: {kind: question, tried: true}
  mount: {fails: false, reason: The disk image was not mounted.}
  read_mount_cache: {kind: question, tried: true}
  remount: raises
  rm_filesystems: {kind: raises, tried: true}
  set_filesystems: raises
  set_fstab: {kind: raises, tried: true}
  set_vfstab: {kind: raises, tried: true}
  swapoff: {fails: false, reason: The swap device is still in use.}
  swapon: {fails: false, reason: A Solaris zone cannot add swap., doubt: An empty dict also follows a success if the device was named by a link.}
  swaps: question
  umount: {kind: raises, tried: true}
