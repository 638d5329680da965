timezone:
  get_offset: [{passes: []}]
