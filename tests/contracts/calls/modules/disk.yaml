disk:
  format:
    - {passes: ['{dir}/image'], files: {image: ''}, before: [[file.truncate, '{dir}/image', 1048576]], needs: mkfs.ext4}
    - {fails: ['{dir}/gone'], needs: mkfs.ext4}
  wipe: [{passes: ['{dir}/image'], files: {image: x}, needs: wipefs}, {raises: ['{dir}/gone'], needs: wipefs}]
  inodeusage: [{passes: []}]
  percent: [{passes: []}]
  usage: [{passes: []}]
  get_fstype_from_path: [{passes: ['{dir}']}]
