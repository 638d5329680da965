sqlite3:
  fetch: &no_db {fails: false, reason: No database was named., tried: true}
  indexes: *no_db
  indices: *no_db
  modify: *no_db
  tables: *no_db
