publish:
  full_data: {same_as: publish, tried: true}
  publish:
    tried: true
    args: [tgt, fun, arg]
    relay: {fun: fun, arg: arg, minions: true}
    fails: [text, {equals: {}, reason: 'The master refused the call, or no minion returned.'}]
    doubt: it leaves out a minion that has not returned by the timeout
  runner:
    tried: true
    args: [fun, arg]
    relay: {fun: fun, arg: arg, to: runner}
    fails: {matches: ['\ANo access to master\. ', '\A\S+ runner publish timed out\z']}
