postgres:
  datadir_init: [{passes: ['{dir}'], files: {PG_VERSION: '15', postgresql.conf: ''}, needs: psql}]
  db_exists: [{raises: [data], with: {host: 127.0.0.1}, needs: psql}]
  user_list: [{raises: [], with: {host: 127.0.0.1}, needs: psql}]
