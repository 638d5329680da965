environ:
  get: [{passes: [TRIED_UNSET, false]}]
  has_value: [{passes: [TRIED_UNSET]}]
  setenv: [{passes: [{TRIED_A: a, TRIED_B: false}, true]}, {fails: [{TRIED_A: 1}]}, {fails: [{TRIED=A: a}]}]
  setval: [{passes: [TRIED_A, '']}, {passes: [TRIED_A, false, true]}, {fails: [TRIED_A, 1]}]
