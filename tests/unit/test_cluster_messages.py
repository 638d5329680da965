"""Cluster peers take each other's records, and nobody else's."""

import json
import os
import subprocess
import sys
from contextlib import closing

import pytest

from bench import hourly
from lab.old_ledgers import sqlite_of_format_1
from lab.release import release_path
from saltext.reconcile.engine.cluster import ClusterSync, Message, sign, verify
from saltext.reconcile.ledger.records import encode, inflate
from saltext.reconcile.ledger.sqlite import SqliteLedger, readable
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.storage.upkeep import may_upgrade

pytestmark = pytest.mark.once

MESSAGE = Message("one", "rev", 2.0, 1.0, {"two": 0.5}, ["three"], [b"\x00\xff record"])


def test_a_message_survives_an_event_returner_that_takes_only_json():
    assert verify(json.loads(json.dumps(sign(MESSAGE, b"key"))), b"key") == MESSAGE


def test_an_event_that_no_peer_signed_is_ignored():
    sealed, other = sign(MESSAGE, b"key"), sign(MESSAGE._replace(sender="two"), b"key")
    for data in (sign(MESSAGE, b"another key"), {**sealed, "body": other["body"]}, {}, {"body": 1, "signature": "é"}):
        assert verify(data, b"key") is None


# A peer on release 0.1.0 stores a message in the given ledger, and answers with the records that it reads back.
_OLD_PEER = """
import json, pathlib, sys
from saltext.reconcile.daemon.peers import seal, unseal
from saltext.reconcile.ledger.records import encode, pack_body, unpack_body
from saltext.reconcile.ledger.sqlite import SqliteLedger, readable

message, ledger = unseal(json.load(sys.stdin), b"key"), SqliteLedger(pathlib.Path(sys.argv[1]), write=True)
with ledger.transaction():
    ledger.apply(readable(message.entries))
records = [record for jid in sys.argv[2:] for record in ledger.export(jid) if hasattr(record, "body")]
entries = [encode(record._replace(body=pack_body(*unpack_body(record.body)))) for record in records]
print(json.dumps(seal(message._replace(entries=entries), b"key")))
"""


def test_a_peer_on_the_release_reads_our_messages_and_a_ledger_that_is_not_upgraded(tmp_path):
    stored, resent, fresh = hourly.runs(3, 1, 1.8e9, failing=1)
    path = sqlite_of_format_1(tmp_path / "old.db")
    with closing(SqliteLedger(path, write=True)) as old, closing(SqliteLedger(tmp_path / "new.db", write=True)) as new:
        for ledger, records in ((old, stored), (new, resent)):
            with ledger.transaction():
                ledger.add(records)
        entries = [*map(encode, (*new.export(resent[0].jid), *fresh))]
    answer = subprocess.check_output(
        [sys.executable, "-c", _OLD_PEER, path, stored[0].jid, resent[0].jid, fresh[0].jid],
        input=json.dumps(sign(MESSAGE._replace(entries=entries, upgrade=True), b"key")).encode(),
        env={**os.environ, "PYTHONPATH": release_path()},
    )
    records = readable(verify(json.loads(answer), b"key").entries)
    assert [record._replace(body=inflate(record.body)) for record in records] == [stored[1], resent[1], fresh[1]]


def test_the_upgrade_on_one_peer_reaches_the_others(tmp_path):
    opts = {"__role": "master", "engines": ["reconcile"], "cachedir": str(tmp_path), "cluster_id": "c"}
    config = MasterConfig.read(opts)
    for upgraded in (False, True):
        ClusterSync(config)._take(MESSAGE._replace(entries=[], upgrade=upgraded), None)
        assert may_upgrade(config) is upgraded
