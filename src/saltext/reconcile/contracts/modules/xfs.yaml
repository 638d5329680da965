xfs:
  defragment: raises
  devices: {kind: raises, lookup: {equals: {}}, codes: 2}  # blkid exits 2 when it finds no device.
  dump: raises
  estimate: raises
  info: raises
  inventory: raises
  mkfs: raises
  modify: raises
  prune_dump: raises
