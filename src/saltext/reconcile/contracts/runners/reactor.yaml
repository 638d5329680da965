reactor:
  is_leader: question
