cluster:
  collect_from_peers: {kind: raises, tried: true}
  members: {kind: question, tried: true}
  migrate_jobs_to_cache: {doubt: '`skipped` counts both the jobs that failed to move and those with nothing to move.', tried: true}
  ring_create: &alone {fails: {at: status, equals: skipped}, reason: This master is not a member of a cluster.}
  ring_destroy: {kind: raises, tried: true}
  ring_set: *alone
  rings: {kind: question, tried: true}
  route_clear: {kind: raises, tried: true}
  route_set: *alone
  routes: {kind: question, tried: true}
  shed_status: {kind: question, tried: true}
  shed_unowned: {doubt: 'The status `skipped` means an unknown ring, or one in which this master has nothing to shed.'}
  shed_unowned_all: {doubt: 'The status `skipped` means an unknown ring, or one in which this master has nothing to shed.'}
  sync_roots: {kind: raises, tried: true}
