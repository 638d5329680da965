"""What a lab's engine has recorded and announced."""

import sqlite3
from contextlib import closing

from lab import wait_until
from saltext.reconcile.history import tables
from saltext.reconcile.ledger.records import unpack_body
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.storage.recorder import ledger_reader


def ledger_rows(lab, sql, *values):
    with closing(sqlite3.connect(f"file:{lab.master.state_folder}/ledger.db?mode=ro", uri=True)) as db:
        return db.execute(sql, values).fetchall()


def kept_bodies(lab, jid):
    """As text. A search of the ledger's files would miss those that are compressed."""
    with ledger_reader(MasterConfig.read({**lab.master.config, "__role": "master"})) as reader:
        return str([unpack_body(body) for body in reader.bodies(jid).values()])


def with_history(lab):
    """Give the lab once its engine has set the history up. Until then, `problems` lists nothing and exits 5."""

    def is_ready():
        with ledger_reader(MasterConfig.read({**lab.master.config, "__role": "master"})) as reader:
            return reader.local(tables.are_ready)

    wait_until(is_ready, "the history")
    return lab


def done(lab, jid, where=None):
    return lab.events.wait(f"reconcile/job/{jid}/done", where).data


def statuses(doc):
    return {minion: entry["status"] for minion, entry in doc["minions"].items()}
