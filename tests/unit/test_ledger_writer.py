"""The keeper moves each record in once, and mends or refuses a ledger that is not as it should be."""

import sqlite3
import time
from contextlib import closing

import pytest

from saltext.reconcile.commands.admin.status import status
from saltext.reconcile.ledger import journal
from saltext.reconcile.ledger.formats import FORMAT
from saltext.reconcile.ledger.records import RETURNED, Row, VerdictRecord
from saltext.reconcile.ledger.sqlite import SqliteLedger
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.health import HealthFile
from saltext.reconcile.storage import ledger_writer as module
from saltext.reconcile.storage.ledger_writer import LedgerWriter
from saltext.reconcile.storage.recorder import Recorder, ledger_reader

pytestmark = pytest.mark.once


@pytest.fixture
def config(tmp_path):
    return MasterConfig.read({"__role": "master", "engines": ["reconcile"], "cachedir": str(tmp_path)})


@pytest.fixture
def keeper(config, monkeypatch):
    monkeypatch.setattr(module, "_RETRY_SECONDS", 0)
    with closing(LedgerWriter(config)) as keeper:
        yield keeper


def verdict(minion, jid="1", **fields):
    return VerdictRecord(Row(jid, minion, RETURNED, time.time(), "ok")._replace(**fields), "test.ping")


def stored(path):
    with closing(SqliteLedger(path)) as ledger:
        return [minion for (minion,) in ledger.run("SELECT minion FROM reconcile_verdicts ORDER BY minion")]


def problems(config):
    return " ".join(fault["message"] for fault in HealthFile.of(config).faults().values())


def change(path, sql):
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.execute(sql)


def test_each_record_is_counted_once_across_restarts(config, keeper):
    Recorder.of(config).record(*(verdict(f"web{number}") for number in range(6000)))
    keeper.tick()
    Recorder.of(config).record(verdict("last"))
    with closing(LedgerWriter(config)) as second:
        second.tick()
    keeper.tick()
    with ledger_reader(config) as reader:
        assert reader.local(lambda ledger: ledger.tallies("return"))[""][0] == 6001


@pytest.mark.parametrize("bad", [{"reason": "\ud800"}, {"status": None}, {"retcode": 2**63}, {"reason": (1, 2)}])
def test_a_record_that_the_tables_refuse_is_counted_and_blocks_no_other(config, keeper, bad):
    Recorder.of(config).record(verdict("a"), verdict("b", **bad), verdict("c"))
    with ledger_reader(config) as reader:
        assert list(reader.job("1").current()) == ["a", "c"]
    keeper.tick()
    assert stored(config.ledger_path) == ["a", "c"]
    assert HealthFile.of(config).read()["unrecorded"] == 1


@pytest.mark.parametrize(
    "garbage", [b"\xc1", b"\x01", b"\x92\x63\x90", b"\x92\x01\x90", b"\x92\x01\x80", b"\x92\xc0\xc0"]
)
def test_an_entry_that_is_no_record_is_counted(config, keeper, garbage):
    Recorder.of(config).journal.append(garbage)
    Recorder.of(config).record(verdict("a"))
    keeper.tick()
    assert stored(config.ledger_path) == ["a"]
    assert HealthFile.of(config).read()["unrecorded"] == 1


@pytest.mark.parametrize(
    ("sql", "words"),
    [(f"PRAGMA user_version = {FORMAT + 1}", "Upgrade"), ("PRAGMA application_id = 7", "another program's")],
)
def test_a_ledger_that_is_not_ours_to_write_stays_the_same_to_the_byte(config, keeper, sql, words):
    SqliteLedger(config.ledger_path, write=True).close()
    change(config.ledger_path, sql)
    content = config.ledger_path.read_bytes()
    Recorder.of(config).record(verdict("a"))
    keeper.tick()
    keeper.close()
    assert words in problems(config)
    assert config.ledger_path.read_bytes() == content
    with ledger_reader(config) as reader:
        assert list(reader.job("1").current()) == ["a"]
        assert words in reader.gaps["local"]


def test_the_size_counts_what_is_still_in_the_write_ahead_log(config, keeper):
    Recorder.of(config).record(*(verdict(f"web{number}") for number in range(100)))
    keeper.tick()
    shown, before = status(config).ledger.bytes, config.ledger_path.stat().st_size
    change(config.ledger_path, "PRAGMA wal_checkpoint(TRUNCATE)")
    assert before < shown == config.ledger_path.stat().st_size


def test_a_file_that_is_no_database_is_set_aside(config, keeper):
    Recorder.of(config).record(verdict("a"))
    config.ledger_path.write_bytes(b"garbage " * 1000)
    keeper.tick()
    keeper.tick()
    assert [path.read_bytes() for path in config.folder.glob("*.corrupt-*")] == [b"garbage " * 1000]
    assert stored(config.ledger_path) == ["a"]
    assert HealthFile.of(config).faults().keys() == {"ledger-lost"}


def test_damage_that_only_a_reader_meets_is_mended_too(config, keeper):
    Recorder.of(config).record(
        *(verdict(f"web{number:04}", reason="canary" if number == 1500 else None) for number in range(3000))
    )
    keeper.tick()
    change(config.ledger_path, "PRAGMA wal_checkpoint(TRUNCATE)")
    keeper.close()
    with config.ledger_path.open("r+b") as file:
        file.seek(file.read().rindex(b"canary") // 4096 * 4096)
        file.write(b"\xff" * 4096)
    keeper.tick()
    assert problems(config) == ""
    with ledger_reader(config) as reader:
        reader.job("1")
        assert "corrupt" in reader.gaps["local"]
    keeper.tick()
    keeper.tick()
    assert "set aside" in problems(config)
    assert len(stored(config.ledger_path)) == 3000


def test_a_backup_moved_into_place_does_not_meet_the_old_write_ahead_log(config, keeper, tmp_path):
    with closing(SqliteLedger(tmp_path / "backup", write=True)) as backup, backup.transaction():
        backup.add([verdict("restored", jid="0")])
    Recorder.of(config).record(*(verdict(f"web{number}") for number in range(500)))
    keeper.tick()
    config.ledger_path.rename(tmp_path / "old")
    (tmp_path / "backup").rename(config.ledger_path)
    keeper.tick()
    assert problems(config) == ""
    assert "restored" in stored(config.ledger_path)
    assert len(stored(tmp_path / "old")) == 500


def test_a_lock_is_a_fault_for_as_long_as_it_lasts_even_with_nothing_to_write(config, keeper):
    keeper.tick()
    keeper.close()
    with (
        closing(sqlite3.connect(config.ledger_path, isolation_level=None)) as db,
        closing(LedgerWriter(config)) as second,
    ):
        db.execute("BEGIN EXCLUSIVE")
        second.tick()
        assert "locked" in problems(config)
        db.execute("COMMIT")
        second.tick()
    assert problems(config) == ""


def test_the_journal_stays_within_its_limit_while_the_ledger_is_away(config, keeper, monkeypatch):
    monkeypatch.setattr(module, "MAX_JOURNAL_BYTES", 0)
    monkeypatch.setattr(journal, "KEPT_SECONDS", -1)
    Recorder.of(config).record(verdict("a"), verdict("b"))
    config.ledger_path.mkdir()
    keeper.tick()
    assert Recorder.of(config).journal.sizes() == {}
    assert HealthFile.of(config).read()["unrecorded"] == 2
    assert "the oldest were dropped" in problems(config)


def test_a_file_of_someone_elses_stays_and_a_ledger_made_by_hand_becomes_private(tmp_path):
    path = tmp_path / "notes"
    config = MasterConfig.read(
        {"__role": "master", "engines": [{"reconcile": {"ledger": str(path)}}], "cachedir": str(tmp_path)}
    )
    path.write_text("Notes. " * 100)
    path.chmod(0o644)
    with closing(LedgerWriter(config)) as keeper:
        keeper.tick()
    assert (path.read_text(), "left untouched" in problems(config)) == ("Notes. " * 100, True)
    path.write_text("")
    with closing(LedgerWriter(config)) as keeper:
        keeper.tick()
        assert {each.stat().st_mode & 0o777 for each in tmp_path.glob("notes*")} == {0o600}


def test_the_outbox_keeps_nothing_for_longer_than_the_ledger_does(tmp_path):
    engines = [{"reconcile": {"ledger": "postgresql:///never-reached"}}]
    config = MasterConfig.read({"__role": "master", "engines": engines, "cachedir": str(tmp_path)})
    Recorder.of(config).record(verdict("old", at=1.0), verdict("old too", at=2.0), verdict("new", jid="2"))
    with closing(LedgerWriter(config)) as keeper:
        assert not all(keeper.tick() for _ in range(1000))
    with closing(SqliteLedger(config.ledger_path)) as ledger:
        assert [record.row.minion for record in ledger.outbox()[1]] == ["new"]
