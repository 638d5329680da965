# saltext-consul, and the module that Salt 3006 and 3007 ship.
consul:
  put: {fails: {query: 'res == `false`'}, reason: Consul did not do it. The return has the cause.}
  get:  # A key that does not exist is an answer.
    fails: {query: "res == `false` && data != 'Key not found.' && data != 'No content available.'"}
    reason: Consul gave no answer. The return has the cause.
  agent_maintenance:  # It says `res: True` when Consul refuses.
    fails: [{query: 'res == `false`'}, {at: [message], starts: Unable to}]
    reason: The agent's maintenance mode was not changed.
  acl_clone: {same_as: put}
  acl_create: {same_as: put}
  acl_delete: {same_as: put}
  acl_update: {same_as: put}
  agent_check_deregister: {same_as: put}
  agent_check_fail: {same_as: put}
  agent_check_pass: {same_as: put}
  agent_check_register: {same_as: put}
  agent_check_warn: {same_as: put}
  agent_join: {same_as: put}
  agent_leave: {same_as: put}
  agent_service_deregister: {same_as: put}
  agent_service_maintenance: {same_as: put}
  agent_service_register: {same_as: put}
  catalog_deregister: {same_as: put}
  catalog_register: {same_as: put}
  delete: {same_as: put}
  event_fire: {same_as: put}
  session_create: {same_as: put}
  session_destroy: {same_as: put}
  acl_info: {same_as: get}
  acl_list: {same_as: get}
  agent_checks: {same_as: get}
  agent_members: {same_as: get}
  agent_self: {same_as: get}
  agent_services: {same_as: get}
  catalog_datacenters: {same_as: get}
  catalog_node: {same_as: get}
  catalog_nodes: {same_as: get}
  catalog_service: {same_as: get}
  catalog_services: {same_as: get}
  event_list: {same_as: get}
  health_checks: {same_as: get}
  health_node: {same_as: get}
  health_service: {same_as: get}
  health_state: {same_as: get}
  list: {same_as: get}
  session_info: {same_as: get}
  session_list: {same_as: get}
  status_leader: {same_as: get}
  status_peers: {same_as: get}
