queue:
  process_queue: {fails: false, reason: The queue's backend is not available.}
  process_runner: {doubt: it drops the returns of the runners that it calls}
