reactor:
  is_leader: question
  set_leader: question  # It returns the value that it set.
