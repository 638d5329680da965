mysql:
  alter_db: {fails: [false, empty], reason: &unanswered The server could not be reached or refused the query. The minion's log has the details.}
  db_check: &table {fails: [{equals: {}}, {at: '*', equals: {}}, {at: ['*', Msg_text], starts: [Corrupt, Operation failed]}, {at: ['*', '*', Msg_text], starts: [Corrupt, Operation failed]}]}
  db_create: &created {judged_by: swallowed-error, doubt: 'False means that it failed, or that the name already exists.'}
  db_exists: &asked {kind: question, judged_by: swallowed-error}
  db_get: {fails: {equals: []}, reason: *unanswered}
  db_list: &silent {fails: empty, reason: *unanswered}
  db_optimize: *table
  db_remove: &removed {judged_by: swallowed-error, doubt: 'False means that it failed, or that the name was already gone.'}
  db_repair: *table
  db_tables: *asked
  file_query: {fails: false, reason: The file could not be read or a statement failed., doubt: An unreachable server gives the same times of zero as a file without statements.}
  free_slave: {fails: [empty, {equals: failed}], reason: The replica was not promoted.}
  get_master_status: &status {judged_by: swallowed-error, doubt: An empty list means that the query failed or that replication is not set up.}
  get_slave_status: *status
  grant_add: {fails: false, reason: The privileges were not granted.}
  grant_exists: question
  grant_revoke: {fails: false, reason: The privileges were not revoked.}
  plugin_add: {fails: false}
  plugin_remove: {fails: false}
  plugin_status: question
  plugins_list: *silent
  processlist: *silent
  query: {fails: [false, empty], reason: *unanswered}
  showglobal: {fails: [empty, {equals: [[[]]]}], reason: *unanswered}
  showvariables: {fails: [empty, {equals: [[[]]]}], reason: *unanswered}
  slave_lag: {fails: {equals: -3}, reason: *unanswered}
  status: *silent
  user_chpass: {fails: false, reason: The password was not changed.}
  user_create: *created
  user_exists: *asked
  user_grants: *asked
  user_info: {fails: false, reason: *unanswered}
  user_list: *silent
  user_remove: *removed
  verify_login: question
  version: *silent
