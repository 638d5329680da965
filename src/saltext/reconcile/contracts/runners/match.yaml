match:
  compound_matches: question
