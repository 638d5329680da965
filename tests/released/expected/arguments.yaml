# Recorded from commit 3ccae41 by record.py.
'runners: lookup_jid': [jid, ext_source=None, returned=True, missing=False, display_progress=False, wait=0, fail_on=None,
  raw=False, returns='all', report=None]
'runners: run': [tgt, fun, '*arg', tgt_type='glob', batch=None, batch_wait=0, batch_failhard=False, timeout=None, fail_on=None,
  returns='all', report=None, kwarg=None, '**kwargs']
'runners: rerun': [jid, only=None, batch=None, timeout=None, fail_on=None, returns='all', report=None]
'runners: list_jobs': [since=None, until=None, fun=None, minion=None, status=None, policy=None, limit=50]
'runners: explain': [jid, minion=None]
'runners: check': [file=None, strict=False]
'runners: replay': [file=None, since='7d', limit=10000]
'runners: suggest': [jid, minion=None]
'runners: report': [jid, format=None, file=None, fail_on=None]
'runners: refresh': [tgt='*', tgt_type='glob', minions=True]
'runners: status': []
'runners: migrate': [source=None]
'states: gate': [name, jid=None, tgt=None, tgt_type='glob', function=None, args=None, max_age=None, fail_on=None, failed=None,
  missing=None, wait=0]
