event:
  fire: &sent {fails: false, reason: The event was not sent.}
  fire_master: *sent
  send: *sent
