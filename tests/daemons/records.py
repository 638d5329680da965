"""What a lab's engine has recorded and announced."""

import sqlite3
from contextlib import closing


def ledger_rows(lab, sql, *values):
    with closing(sqlite3.connect(f"file:{lab.master.cachedir}/reconcile/ledger.db?mode=ro", uri=True)) as db:
        return db.execute(sql, values).fetchall()


def done(lab, jid, where=None):
    return lab.events.wait(f"reconcile/job/{jid}/done", where).data
