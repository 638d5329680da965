# The actions return where the matching keys stand afterwards. A glob that matches nothing has nothing to do.
key:
  accept:
    args: [match]
    fails: {is: dict, query: '!minions', unless: &glob 'match=*[[*?]*'}
    reason: No key of this name was accepted. There is none, or it is rejected, denied or not valid.
    tried: true
  accept_dict: {fails: {has: minions_pre}, reason: At least one key is still pending., doubt: it passes over a key that does not exist, tried: true}
  delete: {fails: {has: [minions, minions_rejected]}, reason: At least one key was not deleted., tried: true}  # A running minion may be pending again.
  delete_dict: {same_as: delete, tried: true}
  finger: {kind: question, tried: true}
  gen_accept: {doubt: 'it returns no keys when the minion already has an accepted one, which may be what was meant'}
  gen_keys: raises
  gen_signature: {fails: {starts: ['Public-key ', 'Private-key ', 'No usable ']}}
  glob_match: question
  list: {kind: question, tried: true}
  list_all: {kind: question, tried: true}
  name_match: {kind: question, tried: true}
  print: {kind: question, tried: true}
  reject:
    args: [match]
    fails: {is: dict, query: '!minions_rejected', unless: *glob}
    reason: No key of this name was rejected. There is none, or it is accepted or denied.
    tried: true
  reject_dict: {same_as: accept_dict, tried: true}
