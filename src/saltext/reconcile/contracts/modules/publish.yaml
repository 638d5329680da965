publish:
  full_data: {same_as: publish}
  publish:
    args: [tgt, fun, arg]
    relay: {fun: fun, arg: arg, minions: true}
    fails: [text, {equals: {}, reason: 'The master refused the call, or no minion returned.'}]
  runner:
    args: [fun, arg]
    relay: {fun: fun, arg: arg, to: runner}
    fails: {matches: ['\ANo access to master\. ', '\A\S+ runner publish timed out\z']}
    doubt: 'the master answers {} when it refuses the call, and a runner may return that too'
