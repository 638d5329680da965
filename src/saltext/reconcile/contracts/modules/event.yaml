event:
  fire: &sent {fails: false, reason: The event was not sent., tried: true}
  fire_master: *sent
  send: *sent
