# Recorded from commit 3ccae41 by record.py.
forgiven job:
  result: true
  changes: {}
  comment: <text with> There were no sales.
  __id__: forgiven job
failed job:
  result: false
  changes: {}
  comment: <text>
  __id__: failed job
fail_on:
  result: false
  changes: {}
  comment: <text with> There were no sales.
  __id__: fail_on
one may fail:
  result: true
  changes: {}
  comment: <text>
  __id__: one may fail
a minion is missing:
  result: false
  changes: {}
  comment: <text>
  __id__: a minion is missing
half may be missing:
  result: true
  changes: {}
  comment: <text>
  __id__: half may be missing
function for fun:
  result: true
  changes: {}
  comment: <text>
  __id__: function for fun
neither jid nor tgt:
  result: false
  changes: {}
  comment: <text>
  __id__: neither jid nor tgt
