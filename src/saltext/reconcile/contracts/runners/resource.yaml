resource:
  list_grains: &cache {kind: question, doubt: it gives an empty answer too when the cache could not be read}
  refresh: {fails: false}
  show_grains: *cache
