chroot:
  apply: &states {fails: {at: 0, is: text}}  # The compiler's errors, for which only 3008 always sets a retcode.
  call: {args: [root, function], relay: {fun: function}}
  create: {fails: false, reason: The folders of the chroot could not be made., tried: true}
  exist: {kind: question, tried: true}
  highstate: *states
  in_chroot: question
  sls: *states
