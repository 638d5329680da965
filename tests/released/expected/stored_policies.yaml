# Recorded from commit 3ccae41 by record.py.
of the master: {status: warning, raw_retcode: 3, policy: no-rows, reason: <text with> There were no sales.}
of a minion: {status: ok, raw_retcode: 7, policy: own, reason: <text with> Seven is fine on this host.}
in status:
  revision: 59600dc0e08d
  count: 4
  presets: [rsync]
  budgets: [spare]
exit code on a masterless minion: 0
a cached job that the health file dates: failed
