sdb:
  get: [{passes: ['sdb://nosuch/a']}]
  get_or_set_hash: [{passes: ['sdb://env/RECONCILE_HASH'], config: &env {env: {driver: env}}}, {fails: ['sdb://nosuch/a']}, {fails: [a]}]
  set: [{passes: ['sdb://env/RECONCILE_SET', b], config: *env}, {fails: ['sdb://nosuch/a', b]}]
  delete: [{fails: ['sdb://nosuch/a']}]
