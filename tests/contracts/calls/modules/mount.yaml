mount:
  active: [{passes: []}]
  get_device_from_path: [{passes: ['{dir}']}]
  is_fuse_exec: [{passes: [sh]}, {leaks: [ldd]}]
  is_mounted: [{passes: ['{dir}']}]
  mount: [{fails: ['{dir}'], with: {util: unknown}}]
  read_mount_cache: [{passes: ['{dir}']}]
  rm_filesystems: [{passes: [/data, /dev/data], with: {config: '{dir}/filesystems'}}]
  set_fstab:
    - {passes: [/data, /dev/data, ext4], with: {config: '{dir}/fstab'}, files: {fstab: ''}}
    - {raises: [/data, /dev/data, ext4], with: {config: '{dir}/absent'}}
  set_vfstab: [{passes: [/data, /dev/data, ufs], with: {config: '{dir}/vfstab'}, files: {vfstab: ''}}]
  umount: [{passes: ['{dir}']}]
