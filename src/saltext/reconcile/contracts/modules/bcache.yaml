bcache:
  attach: &each {fails: [false, {at: '*', is: false}]}  # None says that it was already attached.
  back_make: {fails: false}
  cache_make: {fails: false}
  config: {fails: false}
  detach: *each
  device: {fails: false, reason: The device is not a bcache device.}
  start: {fails: false}
  status: question
  stop: {fails: false}
  super: {fails: false}
  uuid: question
