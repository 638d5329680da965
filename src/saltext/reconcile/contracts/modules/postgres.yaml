postgres:
  available_extensions: question
  create_extension: {fails: false, reason: The extension is not installed as it was asked for.}
  create_metadata: question
  datadir_init: {kind: raises, tried: true}
  db_alter: {fails: false}
  db_create: {fails: false}
  db_exists: question
  db_list: question
  db_remove: raises
  drop_extension: {fails: false, reason: The extension is still installed.}
  get_available_extension: question
  get_installed_extension: question
  group_create: raises
  group_remove: &removed {doubt: 'False means that the DROP failed, or that the name was already gone.'}
  group_update: &updated {fails: false, reason: The role does not exist or was not changed.}
  has_privileges: question
  installed_extensions: question
  is_available_extension: question
  is_installed_extension: question
  language_create: raises
  language_exists: question
  language_list: question
  language_remove: raises
  owner_to: raises
  privileges_grant: raises
  privileges_list: question
  privileges_revoke: raises
  psql_query: question
  role_get: question
  schema_create: raises
  schema_exists: question
  schema_get: question
  schema_list: question
  schema_remove: *removed
  tablespace_alter: {fails: false}
  tablespace_create: {fails: false}
  tablespace_exists: question
  tablespace_remove: {fails: false}
  user_create: raises
  user_exists: question
  user_list: {fails: false, reason: The server did not answer.}
  user_remove: *removed
  user_update: *updated
  version: question
