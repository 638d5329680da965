seed:
  apply: {fails: [text, {is: false, reason: Salt is not installed in the image.}]}
