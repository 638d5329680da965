ssh:
  cmd:
    fails:
      - {at: ['*', retcode], is: nonzero, reason: 'The function failed on at least one host, or the host could not be reached.'}
      - {equals: {}, reason: No host in the roster matched the target.}
    doubt: "the hosts' values are not judged by the function's own contract"
