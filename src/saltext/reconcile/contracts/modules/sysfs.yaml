sysfs:
  attr: {args: [key, value], fails: {is: false, if: 'value=*'}, reason: &write The attribute was not written.}
  interfaces: question
  read: question
  target: question
  write: {fails: false, reason: *write}
