same_as: nxos
