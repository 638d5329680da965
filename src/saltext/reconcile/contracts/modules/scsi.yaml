scsi:
  ls: raises
  rescan_all: {fails: {matches: '\AHost .* does not exist\z'}}
