cmdmod:
  has_exec: [{passes: [no-such-program]}]
  shells: [{passes: []}]
  which: [{passes: [no-such-program]}]
  which_bin: [{passes: [[no-such-program]]}]
