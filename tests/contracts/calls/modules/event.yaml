event:
  fire_master: [{fails: [{}, tried]}]
