restartcheck:
  restartcheck: {kind: question, lookup: [list, {starts: [No packages seem, System restart required, 'Found ']}], codes: [1]}
