beacons:
  add: {kind: raises, tried: true}
  delete: {kind: raises, tried: true}
  disable: &unanswered {fails: {at: comment, equals: []}, reason: &silent The minion's daemon did not answer the request., tried: true}
  disable_beacon: {<<: *unanswered, tried: true}
  enable: *unanswered
  enable_beacon: {<<: *unanswered, tried: true}
  list: {fails: [none, {equals: "beacons: null\n"}], reason: *silent, tried: true}
  list_available: {fails: {equals: {beacons: {}}}, reason: *silent, tried: true}
  modify:
    tried: true
    fails: {at: comment, matches: '\ABeacon .* is not configured\.\z'}
    doubt: An empty comment does not show whether the daemon made the change.
  reset: *unanswered
  save: {kind: raises, tried: true}
