"""A ledger is upgraded while other masters, or other threads of this one, have their connections open."""

import contextlib
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from bench import hourly
from lab import wait_until
from lab.old_ledgers import postgres_of_format_1, sqlite_of_format_1
from saltext.reconcile.engine.history import HistoryWriter
from saltext.reconcile.engine.postgres_writer import PostgresWriter
from saltext.reconcile.ledger import retention
from saltext.reconcile.ledger.formats import NO_ARGUMENTS
from saltext.reconcile.ledger.postgres import _MIGRATION_LOCK, PostgresLedger
from saltext.reconcile.ledger.reader import Reader
from saltext.reconcile.ledger.sqlite import SqliteLedger
from saltext.reconcile.ledger.upgrade import compact_old_bodies
from tests.unit.test_ledger import apply, latest
from tests.unit.test_ledger_upkeep import count, returned
from tests.unit.test_postgres_writer import fill, make_config

pytestmark = pytest.mark.once

COMPACT = b"\xc1"


@pytest.fixture
def url(postgres):
    return postgres_of_format_1(postgres.new_database())


@pytest.fixture
def other(url):
    """The connection of the master that upgrades the ledger."""
    with contextlib.closing(PostgresLedger(url)) as opened:
        yield opened


@pytest.fixture(scope="module")
def runs():
    return list(hourly.runs(1, 2, time.time() - 3 * 3600, failing=1, roles=1))


def convert(ledger):
    while compact_old_bodies(ledger):
        pass


def first_bytes(ledger):
    return [body[:1] for (body,) in ledger.run("SELECT body FROM reconcile_bodies")]


@pytest.mark.parametrize("converted", [True, False])
def test_a_master_that_learns_of_the_upgrade_by_a_write_leaves_no_old_body(url, other, runs, tmp_path, converted):
    """It writes the new format, and converts at once what the other master has not `converted`."""
    config = make_config(tmp_path, url)
    with contextlib.closing(PostgresWriter(config, url)) as writer:
        fill(config, *runs[0])
        writer.tick()
        other.upgrade()
        if converted:
            convert(other)
        fill(config, *runs[1])
        writer.tick()
    assert first_bytes(other) == [COMPACT] * 2


def test_a_cluster_peers_records_take_the_new_format_from_the_moment_of_the_upgrade(runs, tmp_path):
    path = sqlite_of_format_1(tmp_path / "ledger.db")
    with contextlib.closing(SqliteLedger(path, write=True)) as syncing:
        with contextlib.closing(SqliteLedger(path, write=True)) as upgrading:
            upgrading.upgrade()
        apply(syncing, *runs[0])
        assert first_bytes(syncing) == [COMPACT]


def wait_for_lock(url, work):
    """A connection of its own asks, since building an index waits for any transaction that is running a query."""
    with contextlib.closing(PostgresLedger(url)) as watching:
        waits = "SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND NOT granted"
        wait_until(lambda: work.done() or watching.run(waits), "the work to end or wait")
    assert not work.done()


def test_the_upgrade_waits_for_a_write_that_has_begun_and_converts_it_too(url, other, runs):
    with contextlib.closing(PostgresLedger(url)) as writing, ThreadPoolExecutor() as pool:
        with writing.transaction():
            writing.apply([])
            upgrading = pool.submit(other.upgrade)
            wait_for_lock(url, upgrading)
            writing.apply(runs[0])
        upgrading.result()
    convert(other)
    assert first_bytes(other) == [COMPACT]


def test_a_write_that_waited_for_the_upgrade_takes_the_new_format_under_any_isolation(url, other, runs):
    with contextlib.closing(PostgresLedger(url)) as writing, ThreadPoolExecutor() as pool:
        writing.run("SET default_transaction_isolation = 'repeatable read'")
        other.run("SELECT pg_advisory_lock(?)", [_MIGRATION_LOCK])
        written = pool.submit(apply, writing, *runs[0])
        wait_for_lock(url, written)
        other._migrate(existing=True)
        other.run("SELECT pg_advisory_unlock(?)", [_MIGRATION_LOCK])
        written.result()
    assert first_bytes(other) == [COMPACT]


def test_an_open_reader_does_not_take_a_spared_old_pass_for_the_latest_result(url, other, tmp_path):
    apply(other, *returned("1", "a", 1), *returned("2", "a", 2, "failed"))
    with Reader(tmp_path / "db", None, url) as reader:

        def seen():
            return reader.shared(lambda shared: latest(shared, "a", "deploy", NO_ARGUMENTS))

        assert sorted(seen()) == ["1", "2"]
        other.upgrade()
        list(retention.prune(other, 2.5, {"1"}))
        assert seen() == []


def test_a_running_history_drops_what_is_pruned_after_the_upgrade(url, other, runs, tmp_path, monkeypatch):
    monkeypatch.setattr("saltext.reconcile.engine.history._PRUNE_SECONDS", 0)
    monkeypatch.setattr("saltext.reconcile.engine.history._FOLD_SECONDS", 0)
    monkeypatch.setattr("saltext.reconcile.storage.history.accepted_minions", lambda _: [])
    apply(other, *runs[0], *runs[1])
    with contextlib.closing(HistoryWriter(make_config(tmp_path, url))) as history:
        history._bus.fire = lambda tag, data: None
        history.tick()
        assert count(other, "history_runs") == 2
        other.upgrade()
        list(retention.prune(other, time.time(), {runs[0][0].jid}))
        history.tick()
    assert count(other, "history_runs") == 0
