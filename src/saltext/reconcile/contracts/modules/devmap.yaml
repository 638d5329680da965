devmap:
  multipath_flush: {fails: {matches: ' does not exist\z'}}
  multipath_list: raises
