cloud:
  action:
    fails:
      - {is: none, reason: The action's arguments or the cloud configuration are not valid.}
      - {has: [Invalid Actions, Not Found], reason: 'A machine was not found, or its driver lacks the action.'}
    doubt: Each driver reports a failed action in its own way.
  create:
    fails:
      - &provider {is: false, reason: The cloud provider is not configured.}
      - {at: '*', is: [false, none, empty], reason: At least one machine was not created.}
      - &machine {at: '*', has: Error, except: {at: Error, matches: ' already exists under '}}
  destroy: {fails: {at: ['*', '*', '*'], is: false}, reason: At least one machine was not destroyed.}
  full_query: question
  get_instance: question
  has_instance: question
  list_images: question
  list_locations: question
  list_sizes: question
  map_run: {fails: *machine}
  network_create: &extra {fails: *provider, doubt: Each driver reports a failure in its own way.}
  network_list: *extra
  profile: {fails: [{has: Error}, *machine]}
  query: question
  select_query: question
  virtual_interface_create: *extra
  virtual_interface_list: *extra
  volume_attach: *extra
  volume_create: *extra
  volume_delete: *extra
  volume_detach: *extra
  volume_list: raises
