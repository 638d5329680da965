quota:
  get_mode: {kind: question, lookup: {at: ['*', '*'], equals: 'on'}, codes: [1, 2, 3]}
  report: raises
  set: raises
  stats: raises
