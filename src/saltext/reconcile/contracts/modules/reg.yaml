reg:
  broadcast_change: {fails: false}
  delete_key_recursive: {fails: {has: Failed}, doubt: 'False means that the key is too near the root to delete, or that it was already gone.'}
  delete_value: raises
  list_keys: {fails: {at: 0, is: false}, reason: The key does not exist or access to it is denied.}
  list_values: {fails: {at: 0, is: false}, reason: The key does not exist or access to it is denied.}
  set_value: {fails: false, reason: The value was not written. The minion's log has the details.}
