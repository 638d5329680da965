sqlite3:
  fetch: [{passes: ['{dir}/a.db', select 1 where 0]}, {fails: []}]
  indexes: &list [{passes: ['{dir}/a.db']}, {fails: []}]
  indices: *list
  modify: [{passes: ['{dir}/a.db', create table a (b)]}, {fails: []}, {raises: ['{dir}/a.db', drop table a]}]
  tables: *list
