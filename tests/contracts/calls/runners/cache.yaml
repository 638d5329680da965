cache:
  clear_all: [{passes: ['*']}, {fails: []}]
  clear_git_lock: [{passes: [git_pillar]}]
  clear_grains: [{passes: ['*']}, {fails: []}]
  clear_mine: [{passes: ['*']}, {fails: []}]
  clear_mine_func: [{passes: ['*', glob, test.ping]}, {fails: ['*']}]
  clear_pillar: [{passes: ['*']}, {fails: []}]
  migrate:
    - {passes: [localfs, localfs, bank, '{dir}'], files: {bank/key.p: a}, salt: [3008]}
    - {fails: [localfs, localfs, bank, '{dir}'], files: {bank/key.p: not msgpack}, salt: [3008]}
  fetch: [{passes: [absent, key]}]
  flush: [{passes: [absent]}]
