minion:
  kill: {fails: {at: retcode, is: nonzero}, reason: The minion was not stopped.}
  restart: {fails: [{at: retcode, is: nonzero}, {at: [service_restart, result], is: false}], reason: The minion was not restarted.}
