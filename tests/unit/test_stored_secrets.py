"""No file of the ledger holds a return's secrets, and a lookup is exact for as long as Salt's job cache has it."""

import random
import threading
from contextlib import closing
from pathlib import Path

import pytest
import salt.payload
import salt.utils.jid

from saltext.reconcile import redaction
from saltext.reconcile.ledger import secrets, sqlite
from saltext.reconcile.ledger.records import is_redacted, pack_body, unpack_body
from saltext.reconcile.ledger.sql import LedgerError
from saltext.reconcile.ledger.sqlite import SqliteLedger, readable
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.judging import MasterJudge
from saltext.reconcile.model.returns import Return
from saltext.reconcile.redaction import Redactor
from saltext.reconcile.storage import ledger_writer
from saltext.reconcile.storage.ledger_writer import LedgerWriter
from saltext.reconcile.storage.lookup import Lookup
from saltext.reconcile.storage.recorder import Recorder
from tests.unit.recorded_jobs import Records, applied, ran
from tests.unit.test_redaction import ORDINARY, SECRETS

pytestmark = pytest.mark.once

RUN, CODE = applied(report=ran(3, "+password = hush-1"), restart=ran(0, "done " * 50))


def master(tmp_path, monkeypatch, **options):
    records = Records(tmp_path, **options)
    records.config = MasterConfig.read({**records.config.opts, "hash_type": "sha256"})
    monkeypatch.setattr(redaction, "_in_force", records.config.redactor)
    return records


def returned(records):
    """Leave a forgiven run in the journal. Gives its jid, and the return that Salt would cache."""
    jid = records._open("state.apply", ["app"], ["web1"], tgt="*")
    outcome = MasterJudge.of(records.config).judge_return(jid, Return("web1", "state.apply", ["app"], RUN, CODE, False))
    Recorder.of(records.config).record(outcome.record)
    return jid, {"return": outcome.new.value, "retcode": outcome.new.retcode}


def drain(config):
    with closing(LedgerWriter(config)) as writer:
        writer.tick()


def raw(config, jid):
    with Lookup(config) as lookup:
        return lookup.returns(lookup.require(jid), raw=True)["web1"]


def all_that_is_kept(config):
    kept = b"".join(path.read_bytes() for path in config.state_folder.rglob("*") if path.is_file())
    entries = readable(each.entry for each in Recorder.of(config).journal.read({}))
    return repr([kept, *(unpack_body(each.body) for each in entries if hasattr(each, "row") and each.body)])


@pytest.mark.parametrize("redact_returns", [None, True, False])
def test_a_return_is_exact_while_salt_has_it_and_then_keeps_its_results(tmp_path, monkeypatch, redact_returns):
    records = master(tmp_path, monkeypatch, **{} if redact_returns is None else {"redact_returns": redact_returns})
    config, (jid, cached) = records.config, returned(records)
    path = Path(salt.utils.jid.jid_dir(jid, f"{tmp_path}/jobs", "sha256"), "web1/return.p")
    path.parent.mkdir(parents=True)
    path.write_bytes(salt.payload.dumps(cached))
    drain(config)
    assert (raw(config, jid).value == RUN) == (redact_returns is not True)
    path.unlink()
    later = raw(config, jid)
    assert repr(later.value) == repr(RUN).replace("hush-1", "hush-1" if redact_returns is False else "<redacted>")
    assert (later.retcode, "hush" in all_that_is_kept(config)) == (CODE, redact_returns is False)
    assert any("redacted" in note for note in records.shown(jid).notes) == (redact_returns is not False)


def test_neither_a_dictionary_nor_the_outbox_gets_a_secret(tmp_path, monkeypatch):
    records = master(tmp_path, monkeypatch)
    returned(records)
    with closing(SqliteLedger(records.config.ledger_path, write=True, ships=True)) as ledger:
        ledger.drain(Recorder.of(records.config).journal)
        heads = [b"\xc1" + bytes(8) + body for (body,) in ledger.run("SELECT body FROM reconcile_dictionaries")]
        shipped = [unpack_body(each.body) for each in ledger.outbox()[1] if hasattr(each, "row")]
        for kept in (repr(ledger.expand(heads)), repr(shipped)):
            assert ("password = <redacted>" in kept, "hush" in kept) == (True, False)


def test_a_return_that_waits_for_the_ledger_is_redacted_in_the_journal(tmp_path, monkeypatch):
    records = master(tmp_path, monkeypatch)
    config, (jid, _) = records.config, returned(records)
    assert "hush" not in repr(raw(config, jid))
    config.ledger_path.mkdir()
    drain(config)
    assert "hush" in all_that_is_kept(config)
    monkeypatch.setattr(MasterConfig, "job_cache_seconds", -5)
    monkeypatch.setattr(ledger_writer, "KEPT_SECONDS", -5)
    drain(config)
    assert "hush" not in all_that_is_kept(config)
    config.ledger_path.rmdir()
    drain(config)
    assert repr(raw(config, jid).value) == repr(RUN).replace("hush-1", "<redacted>")


@pytest.mark.parametrize("more", [(), ("pin",), (r"ACME-\d+",)])
def test_looking_only_at_what_has_a_hint_misses_nothing(monkeypatch, more):
    monkeypatch.setattr(redaction, "_in_force", redactor := Redactor(more))
    chooser, texts = random.Random(22), [*SECRETS, *ORDINARY, "PIN=1", "ACME-1", "to\x1b[0mken=1", b"PW", *["ok"] * 60]
    for _ in range(300):
        keys = chooser.sample([*map(str, range(40)), "Token", 7, "mysql -pa", "mysql -pb"], chooser.randrange(20))
        value = {key: {"comment": chooser.choice(texts), "result": False} for key in keys}
        value = chooser.choice([value, value, [value], chooser.choice(texts)])
        body = secrets.redact_body(pack_body(value, "key"))
        assert unpack_body(body) == (redactor.value(value), "key")
        assert is_redacted(body) == (redactor.value(value) != value)


def test_the_states_of_a_minion_that_is_named_like_a_secret_stay():
    assert Redactor().value({"token-server": applied(a=ran(1))[0]}) == {"token-server": applied(a=ran(1))[0]}


@pytest.mark.parametrize("write", ["statement", "many", "transaction"])
def test_no_connection_writes_until_another_has_committed_and_made_its_checkpoint(tmp_path, monkeypatch, write):
    """SQLite makes the checkpoint within the call that commits, after it has given up its own lock."""
    monkeypatch.setattr(sqlite, "_LOCK_SECONDS", 0.01)
    path, refused = tmp_path / "ledger.db", []
    with closing(SqliteLedger(path, write=True)) as ledger:

        def intrude():
            try:
                SqliteLedger(path, write=True).try_writing()
            except LedgerError as error:
                refused.append("it is locked" in str(error))

        class AfterEachCommit:
            def __getattr__(self, name):
                return getattr(real, name)

            def __enter__(self):
                return real.__enter__()

            def __exit__(self, *error):
                real.__exit__(*error)
                self._committed()

            def execute(self, *args):
                rows = real.execute(*args)
                self._committed()
                return rows

            def _committed(self):
                if not real.in_transaction:
                    (thread := threading.Thread(target=intrude)).start()
                    thread.join()

        real = ledger._db
        ledger._db = AfterEachCommit()
        if write == "statement":
            ledger.set_mark("a", 1)
        elif write == "many":
            ledger.reopen(["1"])
        else:
            with ledger.transaction():
                ledger.set_mark("a", 1)
    assert refused == [True]
