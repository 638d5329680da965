"""The keeper moves each record in once, and mends or refuses a ledger that is not as it should be."""

import sqlite3
import time
from contextlib import closing

import pytest

from saltext.reconcile.daemon import keeper as module
from saltext.reconcile.daemon.keeper import Keeper
from saltext.reconcile.ledger import journal
from saltext.reconcile.ledger.database import FORMAT
from saltext.reconcile.ledger.records import RETURNED, Row, VerdictRecord
from saltext.reconcile.ledger.sqlite import SqliteLedger
from saltext.reconcile.master.site import Site

pytestmark = pytest.mark.once


@pytest.fixture
def site(tmp_path):
    return Site({"__role": "master", "engines": ["reconcile"], "cachedir": str(tmp_path)})


@pytest.fixture
def keeper(site, monkeypatch):
    monkeypatch.setattr(module, "_RETRY_SECONDS", 0)
    with closing(Keeper(site)) as keeper:
        yield keeper


def verdict(minion, jid="1", **fields):
    return VerdictRecord(Row(jid, minion, RETURNED, time.time(), "ok")._replace(**fields), "test.ping")


def stored(path):
    with closing(SqliteLedger(path)) as ledger:
        return [minion for (minion,) in ledger.run("SELECT minion FROM reconcile_verdicts ORDER BY minion")]


def problems(site):
    return " ".join(fault["message"] for fault in site.board.faults().values())


def change(path, sql):
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.execute(sql)


def test_each_record_is_counted_once_across_restarts(site, keeper):
    site.record(*(verdict(f"web{number}") for number in range(6000)))
    keeper.tick()
    site.record(verdict("last"))
    with closing(Keeper(site)) as second:
        second.tick()
    keeper.tick()
    with site.reader() as reader:
        assert reader.local(lambda ledger: ledger.tallies("return"))[""][0] == 6001


@pytest.mark.parametrize("bad", [{"reason": "\ud800"}, {"status": None}, {"retcode": 2**63}, {"reason": (1, 2)}])
def test_a_record_that_the_tables_refuse_is_counted_and_blocks_no_other(site, keeper, bad):
    site.record(verdict("a"), verdict("b", **bad), verdict("c"))
    with site.reader() as reader:
        assert list(reader.job("1").current()) == ["a", "c"]
    keeper.tick()
    assert stored(site.ledger_path) == ["a", "c"]
    assert site.board.read()["unrecorded"] == 1


@pytest.mark.parametrize(
    "garbage", [b"\xc1", b"\x01", b"\x92\x63\x90", b"\x92\x01\x90", b"\x92\x01\x80", b"\x92\xc0\xc0"]
)
def test_an_entry_that_is_no_record_is_counted(site, keeper, garbage):
    site.journal.append(garbage)
    site.record(verdict("a"))
    keeper.tick()
    assert stored(site.ledger_path) == ["a"]
    assert site.board.read()["unrecorded"] == 1


@pytest.mark.parametrize(
    ("sql", "words"),
    [(f"PRAGMA user_version = {FORMAT + 1}", "Upgrade"), ("PRAGMA application_id = 7", "another program's")],
)
def test_a_ledger_that_is_not_ours_to_write_stays_the_same_to_the_byte(site, keeper, sql, words):
    SqliteLedger(site.ledger_path, write=True).close()
    change(site.ledger_path, sql)
    content = site.ledger_path.read_bytes()
    site.record(verdict("a"))
    keeper.tick()
    keeper.close()
    assert words in problems(site)
    assert site.ledger_path.read_bytes() == content
    with site.reader() as reader:
        assert list(reader.job("1").current()) == ["a"]
        assert words in reader.gaps["local"]


def test_a_file_that_is_no_database_is_set_aside(site, keeper):
    site.record(verdict("a"))
    site.ledger_path.write_bytes(b"garbage " * 1000)
    keeper.tick()
    keeper.tick()
    assert [path.read_bytes() for path in site.folder.glob("*.corrupt-*")] == [b"garbage " * 1000]
    assert stored(site.ledger_path) == ["a"]
    assert site.board.faults().keys() == {"ledger-lost"}


def test_damage_that_only_a_reader_meets_is_mended_too(site, keeper):
    site.record(*(verdict(f"web{number:04}", reason="canary" if number == 1500 else None) for number in range(3000)))
    keeper.tick()
    change(site.ledger_path, "PRAGMA wal_checkpoint(TRUNCATE)")
    keeper.close()
    with site.ledger_path.open("r+b") as file:
        file.seek(file.read().rindex(b"canary") // 4096 * 4096)
        file.write(b"\xff" * 4096)
    keeper.tick()
    assert problems(site) == ""
    with site.reader() as reader:
        reader.job("1")
        assert "corrupt" in reader.gaps["local"]
    keeper.tick()
    keeper.tick()
    assert "set aside" in problems(site)
    assert len(stored(site.ledger_path)) == 3000


def test_a_backup_moved_into_place_does_not_meet_the_old_write_ahead_log(site, keeper, tmp_path):
    with closing(SqliteLedger(tmp_path / "backup", write=True)) as backup, backup.transaction():
        backup.add([verdict("restored", jid="0")])
    site.record(*(verdict(f"web{number}") for number in range(500)))
    keeper.tick()
    site.ledger_path.rename(tmp_path / "old")
    (tmp_path / "backup").rename(site.ledger_path)
    keeper.tick()
    assert problems(site) == ""
    assert "restored" in stored(site.ledger_path)
    assert len(stored(tmp_path / "old")) == 500


def test_a_lock_is_a_fault_for_as_long_as_it_lasts_even_with_nothing_to_write(site, keeper):
    keeper.tick()
    keeper.close()
    with closing(sqlite3.connect(site.ledger_path, isolation_level=None)) as db, closing(Keeper(site)) as second:
        db.execute("BEGIN EXCLUSIVE")
        second.tick()
        assert "locked" in problems(site)
        db.execute("COMMIT")
        second.tick()
    assert problems(site) == ""


def test_the_journal_stays_within_its_limit_while_the_ledger_is_away(site, keeper, monkeypatch):
    monkeypatch.setattr(module, "MAX_JOURNAL_BYTES", 0)
    monkeypatch.setattr(journal, "KEPT_SECONDS", -1)
    site.record(verdict("a"), verdict("b"))
    site.ledger_path.mkdir()
    keeper.tick()
    assert site.journal.sizes() == {}
    assert site.board.read()["unrecorded"] == 2
    assert "oldest verdicts are dropped" in problems(site)


def test_a_file_of_someone_elses_stays_and_a_ledger_made_by_hand_becomes_private(tmp_path):
    path = tmp_path / "notes"
    site = Site({"__role": "master", "engines": [{"reconcile": {"ledger": str(path)}}], "cachedir": str(tmp_path)})
    path.write_text("Notes. " * 100)
    path.chmod(0o644)
    with closing(Keeper(site)) as keeper:
        keeper.tick()
    assert (path.read_text(), "left untouched" in problems(site)) == ("Notes. " * 100, True)
    path.write_text("")
    with closing(Keeper(site)) as keeper:
        keeper.tick()
        assert {each.stat().st_mode & 0o777 for each in tmp_path.glob("notes*")} == {0o600}


def test_the_outbox_keeps_nothing_for_longer_than_the_ledger_does(tmp_path):
    engines = [{"reconcile": {"ledger": "postgresql:///never-reached"}}]
    site = Site({"__role": "master", "engines": engines, "cachedir": str(tmp_path)})
    site.record(verdict("old", at=1.0), verdict("old too", at=2.0), verdict("new", jid="2"))
    with closing(Keeper(site)) as keeper:
        keeper.tick()
    with closing(SqliteLedger(site.ledger_path)) as ledger:
        assert [record.row.minion for record in ledger.outbox()[1]] == ["new"]
