sdb:
  delete: [{fails: ['sdb://nosuch/a']}]
  get: [{passes: ['sdb://nosuch/a']}]
  get_or_set_hash: [{passes: ['sdb://env/RECONCILE_HASH'], config: &env {env: {driver: env}}}, {fails: ['sdb://nosuch/a']}]
  set: [{passes: ['sdb://env/RECONCILE_SET', b], config: *env}, {fails: ['sdb://nosuch/a', b]}]
