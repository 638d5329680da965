cache:
  clear_all: {fails: false, reason: Nothing was cleared because no target was given., tried: true}
  clear_git_lock: {fails: {has: errors}, tried: true}
  clear_grains: {fails: false, reason: Nothing was cleared because no target was given., tried: true}
  clear_mine: {fails: false, reason: Nothing was cleared because no target was given., tried: true}
  clear_mine_func: {fails: false, reason: Nothing was cleared because the target or the function is missing., tried: true}
  clear_pillar: {fails: false, reason: Nothing was cleared because no target was given., tried: true}
  fetch: {kind: question, data: true, tried: true}
  flush: {kind: raises, ok: [true, false], tried: true}  # False says that it was already gone.
  migrate: {fails: {matches: '^  Errors: [\d,]+ \(check logs'}, reason: Some entries were not migrated. The log has the details., tried: true}
