devinfo:
  hwinfo: raises
