salt_proxy:
  configure_proxy: raises
  is_running: {kind: question, doubt: 'it answers no with `result: False`, which Salt fails'}
