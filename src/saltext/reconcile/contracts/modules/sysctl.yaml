linux_sysctl:
  assign: raises
  get: {kind: raises, tried: true}
  persist: raises
  show: {fails: none, ok: [dict, empty], reason: The configuration file could not be read., tried: true}
mac_sysctl:
  get: raises
  persist: raises
  show: {kind: raises, ok: dict}
