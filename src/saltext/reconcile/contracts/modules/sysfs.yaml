sysfs:
  attr: {args: [key, value], fails: {is: false, if: 'value=*'}, reason: &write The attribute was not written., tried: true}
  interfaces: {kind: question, tried: true}
  read: {kind: question, tried: true}
  target: {kind: question, tried: true}
  write: {fails: false, reason: *write}
