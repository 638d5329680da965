linux_sysctl:
  assign: raises
  get: raises
  persist: raises
  show: {fails: none, ok: [dict, empty], reason: The configuration file could not be read.}
mac_sysctl:
  get: raises
  persist: raises
  show: {kind: raises, ok: dict}
