parted_partition:
  align_check: raises
  check: raises
  cp: raises
  disk_set: raises
  disk_toggle: raises
  exists: question
  get_block_device: raises
  get_id: raises
  list: raises
  mkfs: {fails: {starts: 'Error: '}}
  mklabel: raises
  mkpart: raises
  mkpartfs: raises
  name: raises
  probe: raises
  rescue: raises
  resize: raises
  rm: raises
  set: raises
  set_id: raises
  system_types: raises
  toggle: raises
