cassandra_cql:
  create_keyspace: {fails: false, reason: 'The keyspace was not created, because replication_datacenters is not valid JSON.'}
  keyspace_exists: question
