config:
  update_config: {fails: {is: text, except: {starts: 'Wrote '}}, tried: true}
