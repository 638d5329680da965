extfs:
  attributes: raises
  blocks: raises
  dump: {kind: raises, tried: true}
  mkfs: {kind: raises, tried: true}
  tune: {kind: raises, tried: true}
