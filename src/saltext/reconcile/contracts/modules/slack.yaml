slack_notify:
  call_hook: &refused {fails: {at: res, is: false}, reason: 'Slack refused the request, or could not be reached.'}
  find_room: &find {kind: question, doubt: it returns False too when Slack refuses the request}
  find_user: *find
  list_rooms: *refused
  list_users: *refused
  post_message: *refused
