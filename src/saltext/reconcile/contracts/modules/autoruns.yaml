win_autoruns:
  list: {kind: question, lookup: dict, codes: 1}  # A Run key need not exist.
