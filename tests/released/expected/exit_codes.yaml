# Recorded from commit 3ccae41 by record.py.
{'lookup_jid: running': 5, 'lookup_jid: forgiven': 0, 'lookup_jid: failed': 1, 'lookup_jid: offline minion': 3, 'lookup_jid: busy': 4,
  'lookup_jid: wrong argument': 64, 'run: no minion matched': 2, 'salt: forgiven': 0, 'salt --static: failed': 1}
