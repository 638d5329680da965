iosconfig:
  clean: [{passes: ['!']}]
  diff_text: [{passes: [a, null, a]}]
  merge_diff: [{passes: [a, null, a]}]
  tree: [{passes: ['!']}, {raises: [null, '{url}/gone']}]
