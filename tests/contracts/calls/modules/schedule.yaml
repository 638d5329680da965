schedule:
  build_schedule_item: [{passes: [a], with: {function: test.ping}}, {raises: ['']}]
  list: [{passes: [], with: &offline {offline: true}}]
  purge: [{passes: [], with: *offline}]
