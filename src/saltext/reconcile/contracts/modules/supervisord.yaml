# Before Supervisor 4, supervisorctl exits 0 after these. "ERROR (already started)" and "ERROR (not running)" are passes.
supervisord:
  add: {fails: [&down {matches: '\A(ERROR: )?(unix|http)://\S+ (refused connection|no such file)'}, {matches: '^ERROR: (no such process/group|shutting down)'}]}
  custom: {fails: *down, doubt: what is an error depends on the command}
  options: raises
  remove: {fails: [*down, {matches: '^ERROR: process/group still running'}]}
  reread: {fails: [*down, {matches: '^ERROR: (CANT_REREAD|supervisor shutting down)'}]}
  restart: &start {fails: [*down, {matches: '^(ERROR: )?\S+: ERROR \((no such (process|group|file)|file is not executable|spawn error|abnormal termination)\)'}]}
  start: *start
  status: &stopped {doubt: 'supervisorctl exits 3 when a process is stopped, and Salt then misreads the first line'}
  status_bool: *stopped
  status_raw: {fails: *down, doubt: 'supervisorctl exits 3 when a process is stopped, and Salt marks the answer as an error'}
  stop: *start
  update: {fails: [*down, {matches: '^ERROR: (no such group|already shutting down)'}]}
