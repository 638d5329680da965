rsync:
  version: [{passes: [], needs: rsync}]
