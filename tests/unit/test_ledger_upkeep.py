"""The ledger upgrades itself, stays small, and survives a wrong clock."""

import contextlib
import random
import shutil
import subprocess
import sys
import time
from pathlib import Path

import psycopg
import pytest

from bench import hourly, ledger_size
from lab.old_ledgers import postgres_of_format_1, sqlite_of_format_1, write_in_its_format
from saltext.reconcile.commands.admin.status import status
from saltext.reconcile.commands.admin.upgrade import upgrade
from saltext.reconcile.commands.gate import GateTerms, on_fleet
from saltext.reconcile.commands.jobs.list_jobs import list_jobs
from saltext.reconcile.engine.postgres_writer import PostgresWriter
from saltext.reconcile.history import tables as history_tables
from saltext.reconcile.history.upkeep import catch_up
from saltext.reconcile.ledger import retention, search
from saltext.reconcile.ledger import upgrade as upgrading
from saltext.reconcile.ledger.compaction.compact import dictionary_of
from saltext.reconcile.ledger.database import Filter, LedgerError
from saltext.reconcile.ledger.entries import args_key
from saltext.reconcile.ledger.formats import NO_ARGUMENTS
from saltext.reconcile.ledger.postgres import PostgresLedger
from saltext.reconcile.ledger.records import (
    DRY_RUN,
    NOCACHE,
    RELAYED,
    STAND_IN,
    Done,
    Note,
    ProbeAnswer,
    VerdictRecord,
    encode,
    inflate,
)
from saltext.reconcile.ledger.sqlite import SqliteLedger
from saltext.reconcile.master import other_masters
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.model.errors import CommandError
from saltext.reconcile.options import read_options
from saltext.reconcile.storage import ledger_writer
from saltext.reconcile.storage.ledger_writer import LedgerWriter
from saltext.reconcile.storage.lookup import Lookup
from saltext.reconcile.storage.recorder import Recorder
from tests.unit.test_ledger import apply, job_record, latest, read, verdict

pytestmark = pytest.mark.once

DAY = 86_400
FIXTURES = Path(__file__).parent / "ledger-format-2"


@pytest.fixture(params=["sqlite", "postgres"])
def ledger(request, tmp_path):
    url = request.getfixturevalue("postgres").new_database() if request.param == "postgres" else None
    with contextlib.closing(PostgresLedger(url) if url else SqliteLedger(tmp_path / "db", write=True)) as opened:
        yield opened


@pytest.fixture(params=["sqlite", "postgres"])
def old_ledger(request, tmp_path):
    if request.param == "sqlite":
        opened = SqliteLedger(sqlite_of_format_1(tmp_path / "old.db"), write=True)
    else:
        opened = PostgresLedger(postgres_of_format_1(request.getfixturevalue("postgres").new_database()))
    with contextlib.closing(opened):
        write_in_its_format(opened)
        yield opened


@pytest.fixture(scope="module")
def runs():
    """Four hosts of two roles fail every hour, for six hours."""
    return list(hourly.runs(4, 6, time.time() - 2 * DAY, failing=1, roles=2))


def flat(runs):
    return [record for records in runs for record in records]


def count(database, table):
    return database.run(f"SELECT count(*) FROM reconcile_{table}")[0][0]


def exported(database, runs):
    return [
        [each._replace(body=inflate(each.body)) if isinstance(each, VerdictRecord) else each for each in records]
        for records in ([*database.export(records[0].jid)] for records in runs)
    ]


def as_exported(runs):
    return [[job, done, verdict] for job, verdict, done in runs]


def assert_counted(database):
    """Each dictionary knows how many values use it."""
    stored = database.run("SELECT body FROM reconcile_bodies UNION ALL SELECT extra FROM reconcile_verdicts")
    used = list(filter(None, (dictionary_of(value) for (value,) in stored)))
    assert dict(database.run("SELECT id, uses FROM reconcile_dictionaries")) == {n: used.count(n) for n in used}


def make_config(folder, **options):
    opts = {"__role": "master", "cachedir": str(folder), "master_job_cache": "local_cache"}
    return MasterConfig.read({**opts, "engines": [{"reconcile": options}]})


def settle(config):
    with contextlib.closing(LedgerWriter(config)) as writer:
        assert not all(writer.tick() for _ in range(1000))


def jids(config):
    return [job.jid for job in list_jobs(config, Filter(limit=10_000)).jobs]


def test_a_failed_highstate_takes_about_3_kb_and_a_clean_one_under_600_bytes():
    for failing, most in ((1, 3200), (0, 600)):
        assert ledger_size.bytes_for_each(hourly.runs(4, 36, time.time(), failing=failing))[1] < most


def test_returns_are_exact_through_repeats_rollbacks_and_pruning(ledger, runs):
    with contextlib.suppress(ZeroDivisionError), ledger.transaction():
        ledger.apply(runs[0])
        raise ZeroDivisionError
    chooser = random.Random(2)
    for _ in range(3):
        apply(ledger, *flat(chooser.sample(runs, 10)))
    apply(ledger, *flat(runs))
    assert exported(ledger, runs) == as_exported(runs)
    assert 0 < count(ledger, "dictionaries") < 10
    assert_counted(ledger)

    list(retention.prune(ledger, runs[-2][0].started, {runs[1][0].jid}))
    kept = [runs[1], *runs[-2:]]
    assert (count(ledger, "jobs"), exported(ledger, kept)) == (3, as_exported(kept))
    assert_counted(ledger)
    list(retention.prune(ledger, time.time()))
    assert count(ledger, "dictionaries") == 0
    apply(ledger, *runs[0])  # Its dictionary is still in the writer's cache.
    assert exported(ledger, runs[:1]) == as_exported(runs[:1])


@pytest.mark.parametrize("order", [1, -1])
def test_no_trace_is_left_of_a_nocache_return(ledger, runs, order):
    job, record, _ = runs[0]
    for each in [Note(job.jid, NOCACHE, "", 1.0, b"\xc0"), record._replace(row=record.row._replace(extra=None))][
        ::order
    ]:
        apply(ledger, each)
    assert (count(ledger, "verdicts"), count(ledger, "bodies"), count(ledger, "dictionaries")) == (1, 0, 0)


def test_a_damaged_return_is_an_error_and_stops_no_new_one(tmp_path, runs):
    with contextlib.closing(SqliteLedger(tmp_path / "db", write=True)) as ledger:
        apply(ledger, *runs[0])
        ledger.run("UPDATE reconcile_dictionaries SET body = x'0102'")
    with contextlib.closing(SqliteLedger(tmp_path / "db", write=True)) as ledger:
        apply(ledger, *runs[4])
        assert exported(ledger, runs[4:5]) == as_exported(runs[4:5])
        with pytest.raises(LedgerError, match="damaged"):
            ledger.bodies(runs[0][0].jid)


def test_format_1_is_read_as_it_is_and_converted_step_by_step(old_ledger, runs, monkeypatch):
    monkeypatch.setattr(upgrading, "_STEP_BODIES", 5)
    apply(old_ledger, *flat(runs[:20]))
    bodies = "SELECT body FROM reconcile_bodies"
    assert {body[:1] for (body,) in old_ledger.run(bodies)} == {b"x"}
    assert latest(old_ledger, runs[0][1].row.minion, "state.apply", NO_ARGUMENTS)[0] == runs[16][0].jid
    assert exported(old_ledger, runs[:20]) == as_exported(runs[:20])
    old_ledger.upgrade()
    write_in_its_format(old_ledger)
    apply(old_ledger, *flat(runs[20:]))
    steps = 0
    while upgrading.compact_old_bodies(old_ledger):
        steps += 1
        assert exported(old_ledger, runs) == as_exported(runs)
    assert (steps, {body[:1] for (body,) in old_ledger.run(bodies)}) == (5, {b"\xc1"})
    assert_counted(old_ledger)


@pytest.mark.parametrize("options", [{}, {"ledger": "postgresql:///x"}])
def test_a_master_upgrades_its_own_file(tmp_path, options):
    config = make_config(tmp_path, **options)
    assert SqliteLedger.existing(sqlite_of_format_1(config.ledger_path), ships=False) is None
    settle(config)
    with contextlib.closing(SqliteLedger(config.ledger_path)) as ledger:
        assert ledger.format == 2


def test_verdicts_wait_for_the_upgrade_of_a_shared_ledger(postgres, tmp_path, runs, monkeypatch):
    monkeypatch.setattr("saltext.reconcile.engine.postgres_writer._RETRY_SECONDS", 0)
    url = postgres_of_format_1(postgres.new_database())
    config = make_config(tmp_path, ledger=url)
    with contextlib.closing(PostgresLedger(url)) as shared, contextlib.closing(PostgresWriter(config, url)) as writer:
        write_in_its_format(shared)
        apply(shared, *runs[0])
        Recorder.of(config).record(*runs[1])
        settle(config)
        writer.tick()
        assert "run salt-run reconcile.upgrade" in status(config).problems[0]
        assert (shared.read_format(), count(shared, "jobs"), len(jids(config))) == (1, 1, 2)
        with Lookup(config) as lookup:
            assert not on_fleet(lookup, [runs[0][1].row.minion], "state.apply", [], GateTerms((), {}, 0)).passed
            assert "reconcile.upgrade" in lookup.reader.gaps["format"]
        upgrade(config)
        writer.tick()
        assert "reconcile.upgrade" not in str(status(config).problems)
        assert {body[:1] for (body,) in shared.run("SELECT body FROM reconcile_bodies")} == {b"\xc1"}
        assert exported(shared, runs[:2]) == as_exported(runs[:2])


def test_a_reader_that_was_open_before_the_upgrade_takes_no_spared_old_pass_for_the_latest(postgres):
    url = postgres_of_format_1(postgres.new_database())
    with contextlib.closing(PostgresLedger(url)) as reading, contextlib.closing(PostgresLedger(url)) as other:
        apply(other, *returned("1", "a", 1), *returned("2", "a", 2, "failed"))
        assert sorted(latest(reading, "a", "deploy", NO_ARGUMENTS)) == ["1", "2"]
        other.upgrade()
        list(retention.prune(other, 2.5, {"1"}))
        assert latest(reading, "a", "deploy", NO_ARGUMENTS) == []


def test_a_master_with_the_default_keep_days_does_not_prune_what_another_keeps(postgres, tmp_path):
    url = postgres.new_database()

    def prune(name, **options):
        config = MasterConfig.read({**make_config(tmp_path / name, ledger=url, **options).opts, "id": name})
        with contextlib.closing(PostgresWriter(config, url)) as writer:
            writer.tick()

    with contextlib.closing(PostgresLedger(url)) as shared:
        apply(shared, *returned("old", "a", time.time() - 90 * DAY), *returned("new", "a", time.time()))
        prune("first", keep_days=365)
        prune("second")
        assert count(shared, "jobs") == 2
        shared.set_mark(next(name for name in shared.marks() if "first@" in name), [365, time.time() - 8 * DAY])
        prune("second")
        assert count(shared, "jobs") == 1


def test_a_peer_of_a_cluster_without_postgres_says_that_it_sees_a_part_and_gives_up_on_nobody(tmp_path):
    config = MasterConfig.read({**make_config(tmp_path).opts, "cluster_id": "c"})
    Recorder.of(config).record(*returned("1", "a", time.time()))
    assert any("A cluster needs PostgreSQL" in problem for problem in status(config).problems)
    assert other_masters.may_hold_returns(config, {})
    with Lookup(config) as lookup:
        assert lookup.build_job(lookup.require("1")).partial
        assert not on_fleet(lookup, ["a"], "deploy", [], GateTerms((), {}, 0)).passed


def test_the_upgrade_mends_a_half_built_index_and_keeps_the_rights_of_other_roles(postgres, tmp_path):
    url = postgres_of_format_1(postgres.new_database())
    with contextlib.closing(PostgresLedger(url)) as shared:
        apply(shared, verdict("1", "a"), verdict("2", "a"))
        shared.run("GRANT SELECT, INSERT ON ALL TABLES IN SCHEMA public TO pg_monitor")
        with pytest.raises(LedgerError, match="could not create"):
            shared.run("CREATE UNIQUE INDEX CONCURRENTLY reconcile_verdicts_at ON reconcile_verdicts (minion)")
        assert upgrade(make_config(tmp_path, ledger=url)) == upgrade(make_config(tmp_path, ledger=url))
        assert shared.read_format() == 2
        assert shared.run("SELECT 1 FROM pg_index WHERE NOT indisvalid") == []
        assert shared.run("SELECT has_table_privilege('pg_monitor', 'reconcile_dictionaries', 'INSERT')") == [(True,)]


def test_a_ledger_of_format_2_still_opens(tmp_path, postgres):
    """The files were written when the format was made, and never change. `records` is what they were made from."""
    url = postgres.new_database()
    with psycopg.connect(url) as connection:
        connection.execute((FIXTURES / "postgres.sql").read_bytes())
    shutil.copy(FIXTURES / "ledger.db", tmp_path)
    wanted = inflate((FIXTURES / "records").read_bytes())
    for opened in (SqliteLedger(tmp_path / "ledger.db", write=True), PostgresLedger(url)):
        with contextlib.closing(opened):
            assert count(opened, "dictionaries") > 1
            listed = sorted(search.list_jobs(opened, Filter()))
            assert b"".join(encode(record) for job in listed for record in opened.export(job.jid)) == wanted


def test_shedding_takes_bodies_then_jobs_and_never_a_last_result(ledger, runs):
    early = [run for run in runs if run[1].row.minion != runs[0][1].row.minion or run is runs[0]]
    pings = [
        record
        for number in range(600)
        for jid, at in [(f"ping{number}", runs[8][0].started + number)]
        for ping in [verdict(jid, "other")]
        for record in (
            job_record(jid, started=at),
            ping._replace(row=ping.row._replace(at=at)),
            Done(jid, "f", at, "ok", 1),
        )
    ]
    apply(ledger, *flat(early), *pings, job_record("running", started=time.time()))
    last, whole = [runs[0], *runs[-3:]], count(ledger, "jobs")

    list(retention.shed(ledger, int((ledger.used_bytes() - 5000) / 0.95), time.time()))
    assert (count(ledger, "jobs"), ledger.bodies(early[1][0].jid)) == (whole, {})
    assert len(last) < count(ledger, "bodies") < len(early)

    limit = ledger.used_bytes() * 4 // 5
    list(retention.shed(ledger, limit, time.time()))
    assert ledger.used_bytes() <= limit
    assert (count(ledger, "bodies"), read(ledger, "ping0"), bool(read(ledger, "ping590"))) == (len(last), None, True)

    list(retention.shed(ledger, 0, time.time()))
    assert (count(ledger, "jobs"), exported(ledger, last)) == (len(last) + 2, as_exported(last))
    assert latest(ledger, runs[0][1].row.minion, "state.apply", NO_ARGUMENTS) == [runs[0][0].jid]
    assert_counted(ledger)


def test_postgres_is_reckoned_at_about_the_size_of_its_files(postgres):
    with contextlib.closing(PostgresLedger(postgres.new_database())) as shared:
        empty, chooser = shared.allocated_bytes(), random.Random(5)
        for job, record, done in hourly.runs(20, 1, time.time(), failing=0.1):
            for jid in (hourly.jid_at(chooser.uniform(1e9, 2e9)) for _ in range(5)):
                rows = (record.row._replace(jid=jid, minion=f"web{number:05}.example.net") for number in range(20))
                apply(
                    shared, job._replace(jid=jid), *(record._replace(row=row) for row in rows), done._replace(jid=jid)
                )
        assert 0.7 < shared.used_bytes() / (shared.allocated_bytes() - empty) < 1.4


def returned(jid, minion, at, status="ok", fun="deploy", **fields):
    record = verdict(jid, minion, status, fun)
    row = record.row._replace(at=float(at), **fields)
    return [job_record(jid, fun, float(at), NO_ARGUMENTS), record._replace(row=row), Done(jid, fun, at, status, 4)]


@pytest.mark.parametrize("remove", [lambda db: retention.prune(db, 2.5, {"1"}), lambda db: retention.shed(db, 0, 9)])
def test_an_old_pass_that_is_kept_for_one_minion_does_not_hide_the_failure_of_another(ledger, remove):
    apply(ledger, *returned("1", "a", 1), *returned("1", "gone", 1), *returned("2", "a", 2, "failed"))
    apply(ledger, *returned("3", "a", 3, fun="test.ping"))
    list(remove(ledger))
    assert (bool(read(ledger, "1")), read(ledger, "2"), latest(ledger, "a", "deploy", NO_ARGUMENTS)) == (True, None, [])


@pytest.mark.parametrize("jobs", [5, 100])
def test_the_latest_go_by_arrival_among_few_jobs_and_among_many(ledger, jobs):
    apply(ledger, *flat(returned(str(1000 - number), "a", number) for number in range(jobs)))
    apply(ledger, *returned("dry", "a", 500, flags=DRY_RUN), *returned("other", "a", 501, fun="test.ping"))
    assert latest(ledger, "a", "deploy", NO_ARGUMENTS) == [str(1001 - jobs + n) for n in range(min(jobs, 8))]
    assert latest(ledger, "a", "deploy", NO_ARGUMENTS, since=jobs - 1) == [str(1001 - jobs)]
    assert args_key([]) == NO_ARGUMENTS


def test_every_mix_of_filters_lists_what_a_plain_search_finds(ledger):
    chooser, jobs = random.Random(4), []
    for number in range(150):
        fun, minion = chooser.choice(["a.x", "a.y", f"b.{number}"]), chooser.choice(["db1", "db2", f"w{number}"] * 2)
        own, whole = chooser.choices(["ok", "failed"], k=2)
        jobs.append(
            (f"{number:03}", fun if number % 3 else f"b.{number}", minion if number % 3 else f"w{number}", own, whole)
        )
        jid, fun, minion = jobs[-1][:3]
        apply(ledger, *returned(jid, minion, number + 1, own, fun)[:2], Done(jid, fun, number + 1, whole, 4))
    for _ in range(150):
        fun, minion = chooser.choice([None, "a.x", "a.*", "b.*", "c*"]), chooser.choice(["db1", "db?", "w*", "[d]b*"])
        own, whole = chooser.choices([(), ("ok",), ("failed",)], k=2)
        wanted = Filter(fun=fun, minion=minion, statuses=whole, limit=7, minion_statuses=own)
        assert [job.jid for job in search.list_jobs(ledger, wanted)] == [
            job[0]
            for job in reversed(jobs)
            if job[1].startswith((fun or "").rstrip("*")) and job[2].startswith(minion.rstrip("*?"))
            if job[3] in (own or job[3:4]) and job[4] in (whole or job[4:])
        ][:7], wanted


def test_list_jobs_says_when_it_cut_the_list(tmp_path):
    config = make_config(tmp_path)
    Recorder.of(config).record(*returned("1", "a", 1), *returned("2", "a", 2))
    whole, cut = (list_jobs(config, Filter(limit=limit)) for limit in (2, 1))
    assert (whole.truncated, whole.notes, cut.truncated, len(cut.jobs)) == (False, [], True, 1)
    assert "Raise limit=" in cut.notes[0]
    with pytest.raises(CommandError, match="needs minion="):
        list_jobs(config, Filter(minion_statuses=("ok",)))


@pytest.mark.parametrize(
    ("given", "size"),
    [("20GB", 20 * 10**9), ("1.5 MiB", 3 << 19), (10**7, 10**7), (500, None), ("big", None), (True, None)],
)
def test_a_size_has_a_unit_or_is_large(given, size):
    options = read_options({"max_ledger_size": given})
    assert (options.max_ledger_size, bool(options.problems)) == (size, size is None)


def test_the_file_shrinks_to_its_limit_and_status_says_what_was_shed(tmp_path):
    config, chooser, now = make_config(tmp_path, max_ledger_size="1MB"), random.Random(3), time.time()
    for number in range(60):
        job, record, done = returned(str(number), "a", now - 100 + number)
        Recorder.of(config).record(job, record._replace(body=b"\x93" + chooser.randbytes(50_000)), done)
    settle(config)
    assert 800_000 < config.ledger_path.stat().st_size <= 1_000_000
    assert len(jids(config)) == 60
    (warning,) = status(config).warnings
    assert ("has shed returns from before" in warning, "jobs from" in warning) == (True, False)


def test_a_clock_that_jumps_60_days_ahead_prunes_nothing_even_across_a_restart(tmp_path, monkeypatch):
    real, config = time.time, make_config(tmp_path)
    Recorder.of(config).record(*returned("old", "a", real() - 31 * DAY), *returned("kept", "a", real() - 29 * DAY))
    settle(config)
    assert jids(config) == ["kept"]
    for days in (60, -20_000, 60):
        monkeypatch.setattr(time, "time", lambda days=days: real() + days * DAY)
        for each in (config, make_config(tmp_path)):
            settle(each)
            assert jids(each) == ["kept"]
    for days in (0.7, 1.4):  # Time that passes in small steps is believed.
        monkeypatch.setattr(time, "time", lambda days=days: real() + days * DAY)
        settle(config)
    assert jids(config) == []


def test_an_answer_from_before_the_clock_was_set_back_gives_way(ledger):
    apply(ledger, ProbeAnswer("a", "", "ahead", time.time() + 3600, ""))
    apply(ledger, ProbeAnswer("a", "", "now", time.time(), ""))
    assert [answer.probe for answer in ledger.probe_answers("", 0)] == ["now"]


def test_a_pass_from_before_the_clock_was_set_back_does_not_open_the_gate(tmp_path):
    config, now = make_config(tmp_path), time.time()
    Recorder.of(config).record(*flat(returned(str(number), "a", now + 3600 + number) for number in range(9)))
    with Lookup(config) as lookup:
        assert on_fleet(lookup, ["a"], "deploy", [], GateTerms((), {}, 0)).passed
        Recorder.of(config).record(*returned("later", "a", now, "failed"))
        assert not on_fleet(lookup, ["a"], "deploy", [], GateTerms((), {}, 0)).passed


def test_a_return_is_counted_once_however_often_it_arrives(tmp_path):
    config, first = make_config(tmp_path, keep_days=100_000), verdict("1", "a", "warning", policy="lenient")
    relayed = first._replace(row=first.row._replace(phase=RELAYED))
    for records in ([first, first], [first, relayed], [verdict("1", "b", flags=STAND_IN)], [verdict("1", "b")]):
        Recorder.of(config).record(*records)
        settle(config)
    assert (status(config).verdicts, status(config).policies.hits["lenient"].count) == ({"ok": 1, "warning": 1}, 1)


def test_a_second_master_is_refused_on_one_file_until_the_first_has_gone(tmp_path, monkeypatch):
    monkeypatch.setattr(ledger_writer, "_RETRY_SECONDS", 0)
    path = tmp_path / "shared.db"
    config = make_config(tmp_path / "second", ledger=str(path), keep_days=100_000)
    SqliteLedger(path, write=True).close()
    Recorder.of(config).record(verdict("1", "a"))
    claim = "import pathlib, sys; from saltext.reconcile.ledger import owner; owner.claim(pathlib.Path(sys.argv[1]))"
    argv = [sys.executable, "-c", f"{claim}; print(flush=True); sys.stdin.read()", path]
    with contextlib.closing(LedgerWriter(config)) as writer, contextlib.closing(SqliteLedger(path)) as ledger:
        with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as first:
            first.stdout.readline()
            writer.tick()
            assert "masters cannot share an SQLite file" in status(config).problems[0]
            assert (count(ledger, "verdicts"), SqliteLedger.existing(path, ships=False)) == (0, None)
        writer.tick()
        assert count(ledger, "verdicts") == 1


def test_pruning_keeps_the_last_highstate_of_each_minion_and_waits_until_that_is_known(tmp_path, runs):
    config = make_config(tmp_path, keep_days=1)
    with contextlib.closing(SqliteLedger(config.ledger_path, write=True)) as ledger:
        apply(ledger, *flat(runs), *returned("now", "other", time.time()))
        history_tables.create(ledger, 0)
        settle(config)
        assert count(ledger, "jobs") == len(runs) + 1
        while catch_up(ledger, time.time()):
            pass
        settle(config)
        assert (count(ledger, "jobs"), exported(ledger, runs[-4:])) == (5, as_exported(runs[-4:]))
