disk:
  # blkid exits with 2 if nothing matches, but also if a device that was named is missing.
  blkid: {kind: question, args: [device], lookup: {is: empty, unless: device}, codes: 2}
  dump: {fails: false}
  format: {fails: false, reason: The file system was not made., tried: true}
  fstype: question
  get_fstype_from_path: {kind: question, tried: true}
  inodeusage: &df {fails: empty, reason: The usage of the disks could not be read., tried: true}
  iostat: raises
  percent: {fails: empty, reason: 'The path is not a mount point, or the usage of the disks could not be read.', tried: true}
  resize2fs: {fails: [false, none], reason: The file system was not resized.}
  tune: raises
  usage: *df
  wipe: {fails: false, reason: The device was not wiped., tried: true}
win_disk:
  usage: {kind: raises, ok: {is: dict, except: empty}}
