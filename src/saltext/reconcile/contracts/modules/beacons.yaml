beacons:
  add: raises
  delete: raises
  disable: &unanswered {fails: {at: comment, equals: []}, reason: &silent The minion's daemon did not answer the request.}
  disable_beacon: *unanswered
  enable: *unanswered
  enable_beacon: *unanswered
  list: {fails: [none, {equals: "beacons: null\n"}], reason: *silent}
  list_available: {fails: {equals: {beacons: {}}}, reason: *silent}
  modify:
    fails: {at: comment, matches: '\ABeacon .* is not configured\.\z'}
    doubt: An empty comment does not show whether the daemon made the change.
  reset: *unanswered
  save: raises
