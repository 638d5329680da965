"""Records on their way to a real PostgreSQL: from the outbox, and from an old ledger."""

import contextlib
import signal
import sys
import time

import psutil
import pytest

from lab import free_port, wait_until
from saltext.reconcile.commands.admin.migrate import migrate
from saltext.reconcile.engine.postgres_writer import PostgresWriter
from saltext.reconcile.ledger.database import LedgerError
from saltext.reconcile.ledger.postgres import PostgresLedger, without_password
from saltext.reconcile.ledger.sqlite import SqliteLedger
from saltext.reconcile.master import other_masters
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.health import HealthFile
from saltext.reconcile.model.errors import CommandError
from saltext.reconcile.storage.recorder import Recorder
from tests.unit.test_ledger import contents, job_record, one_job, verdict

pytestmark = pytest.mark.once


@pytest.fixture
def closing():
    with contextlib.ExitStack() as stack:
        yield lambda thing: stack.enter_context(contextlib.closing(thing))


def make_config(folder, url, name="one"):
    engines = [{"reconcile": {"ledger": url}}]
    return MasterConfig.read({"__role": "master", "id": name, "cachedir": str(folder / name), "engines": engines})


def fill(config, *records, ships=True):
    with contextlib.closing(SqliteLedger(config.ledger_path, write=True, ships=ships)) as local, local.transaction():
        local.add(records)


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://salt:s3cret@127.0.0.1:PORT/db",
        "postgresql://salt@corp:s3cret@127.0.0.1:PORT/db?host=127.0.0.1",
        "postgresql://salt:s3%zzcret@127.0.0.1:PORT/db",
        "postgresql://salt:s3 cret@127.0.0.1:PORT/db",
        "postgresql://salt:s3%40cret@127.0.0.1:PORT/db?colour=red",
        "postgresql://127.0.0.1:s3/cret@127.0.0.1:PORT/db",
        "postgresql://127.0.0.1:s3cret/db",
        "postgresql://salt:s3cret@[127.0.0.1:PORT/db",
        "postgresql://127.0.0.1:PORT/db?password=s3@cret",
        "postgresql://127.0.0.1:PORT/db?password=s3&cret",
        "postgresql://127.0.0.1:PORT/db password=s3cret",
        "postgresql://127.0.0.1:PORT/db;user=salt;password=s3cret",
        "postgresql://127.0.0.1:PORT/db?sslpassword=s3%zzcret",
    ],
)
def test_a_wrong_url_gives_one_line_without_the_password(url):
    with pytest.raises(LedgerError) as raised:
        PostgresLedger(url.replace("PORT", str(free_port())))
    message = str(raised.value)
    assert message.startswith("PostgreSQL at postgresql://")
    assert message.endswith("Check the server and the ledger option.")
    assert not [part for part in ("s3", "cret", "\n") if part in message]


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("postgresql://salt:pw@db:5432/ledger?sslmode=require", "postgresql://salt@db:5432/ledger"),
        ("postgresql://salt@db:5432/ledger", "postgresql://salt@db:5432/ledger"),
        ("postgresql://salt:p@w:/?@db/ledger", "postgresql://salt@db/ledger"),
        ("postgresql://a:5432,b:5433/ledger", "postgresql://a:5432,b:5433/ledger"),
        ("postgresql://salt@[::1]:5432/ledger", "postgresql://salt@[::1]:5432/ledger"),
        ("postgresql:///ledger?host=/run/postgresql", "postgresql:///ledger"),
    ],
)
def test_a_url_is_shown_with_its_host_and_database(url, shown):
    assert without_password(url) == shown


def test_a_missing_driver_names_the_fix(monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    with pytest.raises(LedgerError, match=r"driver is missing\. Install the postgres extra"):
        PostgresLedger("postgresql://127.0.0.1/db")


def test_a_frozen_server_does_not_hold_a_caller_for_ever(postgres, closing):
    ledger = closing(PostgresLedger(postgres.new_database()))
    backend = psutil.Process(ledger.run("SELECT pg_backend_pid()")[0][0])
    ledger._patience = 1
    backend.send_signal(signal.SIGSTOP)
    try:
        with pytest.raises(LedgerError, match="cannot be used"):
            ledger.run("SELECT 1")
    finally:
        backend.send_signal(signal.SIGCONT)


def test_a_batch_that_is_shipped_again_after_a_crash_arrives_once(postgres, tmp_path, closing):
    url = postgres.new_database()
    config, shared, records = make_config(tmp_path, url), closing(PostgresLedger(url)), one_job(started=time.time())
    fill(config, *records)
    with shared.transaction():  # Committed there, and still in the outbox.
        shared.apply(records)
    closing(PostgresWriter(config, url)).tick()
    local = closing(SqliteLedger(config.ledger_path))
    assert local.unshipped() == 0
    assert contents(shared) == contents(local)


def test_a_record_that_the_server_refuses_holds_up_no_other(postgres, tmp_path, closing):
    url = postgres.new_database()
    config = make_config(tmp_path, url)
    too_wide = "".join(f"{number**7:x}" for number in range(1000))
    good = [verdict("1", f"m{number}") for number in range(9)]
    fill(config, job_record("1", started=time.time()), *good[:4], verdict("1", "odd", policy=too_wide), *good[4:])
    closing(PostgresWriter(config, url)).tick()
    assert contents(closing(PostgresLedger(url)))["verdicts"] == [record.row for record in good]
    assert (
        "A record of job 1 stays on this master alone." in HealthFile.of(config).faults()["postgres-refused"]["message"]
    )


def test_a_master_waits_for_another_that_is_behind_and_for_no_one_when_alone(postgres, tmp_path, closing):
    url = postgres.new_database()
    config, other = make_config(tmp_path, url), closing(PostgresLedger(url))
    fill(config)

    def waits(gaps):
        closing(PostgresWriter(config, url)).tick()
        return other_masters.may_hold_returns(config, gaps)

    assert not waits({"shared": "away"})
    other.check_in("two", "rev", behind=True)
    assert waits({})
    wait_until(lambda: other.check_in("two", "rev", behind=False) or not waits({}))
    assert waits({"shared": "away"})
    # As after a long outage: it may be about to come back with a backlog.
    other.run("UPDATE reconcile_masters SET seen = seen - 7200")
    assert waits({})


def test_a_master_is_behind_while_records_wait_in_its_journal(postgres, tmp_path, closing):
    url = postgres.new_database()
    config, shared = make_config(tmp_path, url), closing(PostgresLedger(url))
    local = closing(SqliteLedger(config.ledger_path, write=True, ships=True))

    def behind():
        closing(PostgresWriter(config, url)).tick()
        return shared.masters(60)[config.name].behind

    Recorder.of(config).record(verdict("1", "a"))
    assert behind()
    local.drain(Recorder.of(config).journal)
    wait_until(lambda: not behind(), "the master to have caught up")


def test_a_job_is_followed_again_once_its_verdicts_are_shipped(postgres, tmp_path, closing):
    url = postgres.new_database()
    config = make_config(tmp_path, url)
    fill(config, verdict("1", "a"))
    local = closing(SqliteLedger(config.ledger_path, write=True))
    local.close_job("1", local.open_jobs()["1"])
    local.flush()
    closing(PostgresWriter(config, url)).tick()
    assert local.open_jobs().keys() == {"1"}


def test_a_migration_goes_on_after_an_interruption_and_then_has_nothing_to_do(postgres, tmp_path, closing, capsys):
    url = postgres.new_database()
    config, shared, now = make_config(tmp_path, url), closing(PostgresLedger(url)), time.time()
    fill(config, *(record for n in range(450) for record in one_job(f"{n:03}", now - n)), ships=False)
    shared.run("ALTER TABLE reconcile_verdicts ADD CONSTRAINT stop CHECK (jid <> '300')")
    with pytest.raises(CommandError, match=r"200 of 450 jobs are in PostgreSQL, 600 verdicts copied\. Run it again"):
        migrate(config, None)
    shared.run("ALTER TABLE reconcile_verdicts DROP CONSTRAINT stop")
    assert migrate(config, None).migrated == {"jobs": 250, "verdicts": 750}
    assert capsys.readouterr().err.endswith("450 of 450 jobs are in PostgreSQL, 750 verdicts copied\n")
    assert contents(shared) == contents(closing(SqliteLedger(config.ledger_path)))
    again = migrate(config, str(config.ledger_path))
    assert again.migrated == {"jobs": 0, "verdicts": 0}
    assert (again.notes, again.retcode) == ([f"450 jobs were in {without_password(url)} already."], 0)


def test_the_ledgers_of_two_masters_merge_and_expired_jobs_stay_behind(postgres, tmp_path, closing):
    url, now = postgres.new_database(), time.time()
    one, two = make_config(tmp_path, url), make_config(tmp_path, url, "two")
    fill(one, job_record("1", started=now), verdict("1", "a"), job_record("old", started=1.0), ships=False)
    fill(two, job_record("1", started=now), verdict("1", "b"), ships=False)
    assert migrate(one, None).notes == ["1 jobs are older than keep_days, and were left out."]
    assert migrate(one, str(two.ledger_path)).migrated == {"jobs": 1, "verdicts": 1}
    assert [row[:2] for row in contents(closing(PostgresLedger(url)))["verdicts"]] == [("1", "a"), ("1", "b")]


def test_a_migration_that_cannot_start_says_why(tmp_path):
    url = f"postgresql://salt:s3cret@127.0.0.1:{free_port()}/db"
    config = make_config(tmp_path, url)
    fill(config)
    (tmp_path / "text").write_text("no database " * 100)
    for where, source, words in [
        (make_config(tmp_path, None), None, "no PostgreSQL ledger to copy into"),
        (config, str(tmp_path / "none"), "there is no such file"),
        (config, url, "expected the path of an SQLite ledger"),
        (config, 7, "expected the path of an SQLite ledger"),
        (config, str(tmp_path / "text"), "is corrupt"),
        (config, None, "Connection refused"),
    ]:
        with pytest.raises(CommandError, match=words) as raised:
            migrate(where, source)
        assert raised.value.retcode
        assert "s3cret" not in str(raised.value)
