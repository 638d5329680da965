ssh:
  cmd:
    args: [tgt, fun, arg, timeout, tgt_type, kwarg]
    relay: {fun: fun, arg: arg, kwarg: kwarg, minions: true}
    fails:
      - {at: ['*', retcode], is: nonzero, reason: 'The function failed on at least one host, or the host could not be reached.'}
      - {equals: {}, reason: No host in the roster matched the target.}
