yaml:
  lint: {fails: {at: 0, is: false}, reason: The file was not found.}  # The problems that it finds are its answer.
