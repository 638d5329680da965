pillar_roots:
  write: {fails: {is: text, except: {starts: 'Wrote data to file '}}, tried: true}
