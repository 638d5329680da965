win_path:
  add: &path {fails: false, reason: 'The PATH was not written, or running programs were not told of the change.'}
  exists: question
  rehash: {fails: false}
  remove: *path
