nxos_api:
  rpc: {doubt: It returns the device's replies as they came.}
