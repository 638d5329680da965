pam:
  read_file: {fails: false, reason: The file does not exist., tried: true}
