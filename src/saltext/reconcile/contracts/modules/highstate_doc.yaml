highstate_doc:
  process_lowstates: raises
  processor_markdown: raises
  read_file: {fails: none, reason: The file could not be read., tried: true}
  render: raises
