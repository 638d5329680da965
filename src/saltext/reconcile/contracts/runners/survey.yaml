survey:
  diff: &pools {fails: {equals: {}}, reason: The master could not be reached., doubt: "it compares the minions' returns, so a failed one is data", tried: true}
  hash: *pools
