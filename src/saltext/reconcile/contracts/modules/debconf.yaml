debconfmod:
  get_selections: question
  set_file: &file {fails: false, reason: The file of answers was not found.}
  set_template: *file
  show: question
