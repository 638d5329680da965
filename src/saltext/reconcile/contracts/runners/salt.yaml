salt:
  cmd: {args: [fun], relay: {fun: fun}, fails: {matches: '\A''\S+'' is not available\.\z'}, tried: true}
  execute:
    tried: true
    args: [tgt, fun, arg, timeout, tgt_type, ret, jid, kwarg]
    relay: {fun: fun, arg: arg, kwarg: kwarg, minions: true}
    fails: {equals: {}, reason: 'No minion matched the target, or the job could not be published.'}
