salt_version:
  equal: question
  get_release_number: question
  greater_than: question
  less_than: question
