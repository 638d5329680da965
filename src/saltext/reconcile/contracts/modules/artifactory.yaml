artifactory:
  get_latest_release: &download {fails: {has: comment, query: 'status == `false`'}}
  get_latest_snapshot: *download
  get_release: {same_as: get_latest_release, tried: true}
  get_snapshot: {same_as: get_latest_release, tried: true}
