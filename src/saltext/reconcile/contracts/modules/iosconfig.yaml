iosconfig:
  clean: {kind: raises, tried: true}
  diff_text: {kind: raises, tried: true}
  merge_diff: {kind: raises, tried: true}
  tree: {kind: raises, tried: true}
