zk_concurrency:
  lock: {fails: false, reason: The lock was not acquired.}
  unlock: {fails: false}
