snapper:
  diff: raises
  diff_jid: raises
  run: {args: [function], relay: {fun: function}, doubt: "it returns the function's CommandExecutionError as plain text"}
  undo: raises
  undo_jid: raises
