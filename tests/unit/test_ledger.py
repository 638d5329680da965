"""The ledger behaves alike on SQLite and on a real PostgreSQL."""

import contextlib
import random
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from saltext.reconcile.ledger import retention, search
from saltext.reconcile.ledger.database import Filter, LedgerError
from saltext.reconcile.ledger.formats import FORMAT
from saltext.reconcile.ledger.jobs import build_job
from saltext.reconcile.ledger.postgres import PostgresLedger
from saltext.reconcile.ledger.records import (
    DRY_RUN,
    PHASES,
    RETURNED,
    STAND_IN,
    Done,
    JobRecord,
    Note,
    ProbeAnswer,
    RecordedJob,
    Row,
    VerdictRecord,
    deflate,
    pack_body,
    unpack_body,
)
from saltext.reconcile.ledger.sqlite import SqliteLedger
from saltext.reconcile.packing import pack

pytestmark = pytest.mark.once

TABLES = ("jobs", "verdicts", "bodies", "hits", "notes", "sightings")


class Place:
    """Where one ledger lives. `open()` gives a new connection, which the test's end closes."""

    def __init__(self, stack, path=None, url=None):
        self._stack, self.path, self.url = stack, path, url

    def connect(self):
        return PostgresLedger(self.url) if self.url else SqliteLedger(self.path, write=True)

    def open(self):
        return self._stack.enter_context(contextlib.closing(self.connect()))


@pytest.fixture(params=["sqlite", "postgres"])
def new_place(request, tmp_path):
    server = request.getfixturevalue("postgres") if request.param == "postgres" else None
    names = (tmp_path / f"{number}.db" for number in range(100))
    with contextlib.ExitStack() as stack:
        yield lambda: Place(stack, url=server.new_database()) if server else Place(stack, path=next(names))


@pytest.fixture
def ledger(new_place):
    return new_place().open()


def apply(database, *records):
    with database.transaction():
        database.apply(records)


def contents(database):
    return {table: sorted(database.run(f"SELECT * FROM reconcile_{table}"), key=repr) for table in TABLES}


def read(database, jid):
    job = RecordedJob(jid)
    return job if database.read_job(job) else None


def latest(database, minion, fun="cmd.run", key="key", since=0):
    return [each.jid for each in search.latest(database, [minion], fun, key, since, 1e18)[minion]]


def job_record(jid, fun="cmd.run", started=100.0, args_key="key"):
    return JobRecord(jid, fun, started, args_key, pack({"args": ["x"], "master": "one"}))


def verdict(jid, minion, status="ok", fun="cmd.run", policy=None, body=None, flags=0):
    row = Row(jid, minion, PHASES.get(status, RETURNED), 101.0, status, flags, 0, 3, policy, "Why.", "rev")
    return VerdictRecord(row, fun, (policy,) if policy else (), body)


def one_job(jid="1", started=100.0):
    return [
        job_record(jid, started=started),
        Note(jid, "targets", "one", 100.5, pack({"minions": ["a", "b"], "master": "one"})),
        verdict(jid, "a", "warning", policy="lenient", body=pack(("out", None))),
        verdict(jid, "b", "offline"),
        Done(jid, "cmd.run", started, "offline", 4),
        verdict(jid, "b", "failed"),
        Done(jid, "cmd.run", started, "failed", 5),
    ]


def test_a_job_reads_back_as_it_was_written(ledger):
    apply(ledger, *one_job())
    job = read(ledger, "1")
    assert (job.fun, job.started, job.version, job.info.args) == ("cmd.run", 100.0, 5, ["x"])
    assert job.current() == {"a": one_job()[2].row, "b": one_job()[5].row}
    assert ledger.bodies("1") == {"a": pack(("out", None))}
    assert build_job(job, 200).summary == {"warning": 1, "failed": 1}
    assert read(ledger, "2") is None


def test_records_may_come_twice_and_in_any_order(ledger):
    records = [*one_job("1"), *one_job("2"), ProbeAnswer("a", "", "p1", 5.0, "1"), ProbeAnswer("a", "", "p2", 6.0, "")]
    apply(ledger, *records)
    expected = contents(ledger)
    assert [len(expected[table]) for table in TABLES] == [2, 6, 2, 2, 2, 1]
    shuffler = random.Random(8)
    for _ in range(12):
        for table in TABLES:
            ledger.run(f"DELETE FROM reconcile_{table}")
        rest = shuffler.sample(records * 2, len(records) * 2)
        while rest:
            count = shuffler.randint(1, 6)
            apply(ledger, *rest[:count])
            del rest[:count]
        assert contents(ledger) == expected


def test_the_first_verdict_on_a_return_stands(ledger):
    apply(ledger, verdict("1", "a", "failed"))
    apply(ledger, verdict("1", "a", "ok"))
    assert read(ledger, "1").current()["a"].status == "failed"


def test_of_two_hosts_with_one_id_the_earlier_stands_with_its_own_body(ledger):
    later = verdict("1", "a", "failed", body=pack(("boom", None)))
    apply(ledger, later._replace(row=later.row._replace(at=102.0)), verdict("1", "a", "ok"))
    assert (read(ledger, "1").current()["a"].status, ledger.bodies("1")) == ("ok", {})


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_a_verdict_replaces_its_stand_in(new_place, order):
    both = [verdict("1", "a", "ok", flags=STAND_IN), verdict("1", "a", "warning", policy="lenient")]
    here, there, job = new_place().open(), new_place().open(), RecordedJob("1")
    for database, number in zip((here, there), order, strict=True):
        apply(database, both[number])
        database.read_job(job)
    apply(here, both[order[1]])
    assert job.current() == read(here, "1").current() == {"a": both[1].row}


def test_a_transaction_that_fails_leaves_nothing(ledger):
    def fail_midway():
        with ledger.transaction():
            ledger.apply(one_job())
            ledger.run("SELECT * FROM no_such_table")

    with pytest.raises(LedgerError, match="no_such_table"):
        fail_midway()
    assert read(ledger, "1") is None
    apply(ledger, *one_job())
    assert read(ledger, "1").version == 5


@pytest.fixture
def place(postgres):
    with contextlib.ExitStack() as stack:
        yield Place(stack, url=postgres.new_database())


def test_each_version_of_a_job_is_claimed_once(place):
    one, other = place.open(), place.open()
    claims = [(one, 3), (other, 3), (one, 3), (other, 2), (other, 4), (one, 4)]
    won = [database.claim(Done("1", "cmd.run", 1.0, f"v{version}", version)) for database, version in claims]
    assert won == [True, False, False, False, True, False]
    assert search.list_jobs(one, Filter())[0].status == "v4"


def at_once(count, work):
    barrier = threading.Barrier(count)

    def wait_and_work(number):
        barrier.wait()
        return work(number)

    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(wait_and_work, range(count)))


def test_of_masters_that_claim_at_once_one_wins(place):
    place.open()

    def claim_all(_):
        with contextlib.closing(place.connect()) as database:
            return [database.claim(Done(str(jid), "f", 1.0, "ok", 1)) for jid in range(20)]

    assert [sum(wins) for wins in zip(*at_once(4, claim_all), strict=True)] == [1] * 20


def test_masters_that_start_at_once_make_one_set_of_tables(postgres):
    for _ in range(3):
        url = postgres.new_database()

        def start(number, url=url):
            with contextlib.closing(PostgresLedger(url)) as database:
                apply(database, job_record(str(number)))

        at_once(6, start)
        with contextlib.closing(PostgresLedger(url)) as database:
            assert database.run("SELECT * FROM reconcile_format") == [(FORMAT,)]
            assert len(search.list_jobs(database, Filter())) == 6


def test_masters_that_write_the_same_jobs_in_other_orders_do_not_deadlock(postgres):
    url = postgres.new_database()
    records = [verdict(str(jid), f"m{minion}", policy="p") for jid in range(10) for minion in range(20)]
    records += [ProbeAnswer(f"m{minion}", "", "p", 1.0, "") for minion in range(20)]

    def write(number):
        with contextlib.closing(PostgresLedger(url)) as database:
            for seed in range(3):
                apply(database, *random.Random(number * 10 + seed).sample(records, len(records)))
            return len(contents(database)["verdicts"])

    assert at_once(4, write) == [200] * 4


LISTINGS = [
    (Filter(), "4321"),
    (Filter(limit=2), "43"),
    (Filter(since=20, until=30), "32"),
    (Filter(fun="state.apply"), "32"),
    (Filter(fun="state.*"), "32"),
    (Filter(fun="STATE.*"), ""),
    (Filter(fun="cmd.run_?ll"), "1"),
    (Filter(minion="web_1"), "21"),
    (Filter(minion="web_*"), "21"),
    (Filter(minion="web*"), "321"),
    (Filter(minion="%*"), "4"),
    (Filter(statuses=("failed",)), "2"),
    (Filter(statuses=("running", "warning")), "41"),
    (Filter(policy="lenient"), "31"),
    (Filter(policy="lenient", minion="webx1"), "3"),
    (Filter(policy="lenient", fun="cmd.*", statuses=("warning",)), "1"),
    (Filter(policy="' OR ''='"), ""),
]


def test_jobs_are_listed_newest_first_by_each_filter(ledger):
    jobs = [
        ("1", "cmd.run_all", "web_1", "warning", "lenient"),
        ("2", "state.apply", "web_1", "failed", None),
        ("3", "state.apply", "webx1", "ok", "lenient"),
        ("4", "cmd.run", "%db", None, None),
    ]
    for jid, fun, minion, status, policy in jobs:
        apply(ledger, job_record(jid, fun, 10.0 * int(jid)), verdict(jid, minion, "offline", fun))
        if status:
            apply(ledger, verdict(jid, minion, status, fun, policy), Done(jid, fun, 10.0 * int(jid), status, 3))
    assert [
        (wanted, "".join(job.jid for job in search.list_jobs(ledger, wanted))) for wanted, _ in LISTINGS
    ] == LISTINGS


def test_the_latest_job_has_the_same_arguments_and_is_no_dry_run(ledger):
    for jid, key, flags in (("1", "key", 0), ("2", "key", 0), ("3", "other", 0), ("4", "key", DRY_RUN)):
        apply(ledger, job_record(jid, started=float(jid), args_key=key), verdict(jid, "a", flags=flags))
    assert set(latest(ledger, "a")) == {"1", "2"}
    assert latest(ledger, "a", since=2.5) == latest(ledger, "a", "test.ping") == latest(ledger, "b") == []


def test_pruning_takes_whole_old_jobs_and_nothing_else(new_place):
    pruned, expected = new_place().open(), new_place().open()
    kept = [*one_job("3", 300.0), ProbeAnswer("b", "", "p", 9000.0, "")]
    apply(pruned, *one_job("1", 100.0), *one_job("2", 200.0), ProbeAnswer("a", "", "p", 1.0, ""), *kept)
    apply(expected, *kept)
    list(retention.prune(pruned, 250))
    retention.prune_sightings(pruned, 9001)
    assert contents(pruned) == contents(expected)


def test_an_exported_job_is_the_same_in_the_other_database_and_back(new_place):
    first, last, between = new_place().open(), new_place().open(), SqliteLedger(None)
    apply(first, *one_job())
    apply(between, *first.export("1"))
    apply(last, *between.export("1"))
    assert contents(first) == contents(between) == contents(last)
    assert list(first.export("2")) == []
    between.close()


def test_odd_text_stays_text(ledger):
    texts = [
        "'); DROP TABLE reconcile_jobs; --",
        '"quoted"',
        "%s %(x)s ? $1",
        "back\\slash\\",
        "é日本🙂",
        "a\nb\t",
        "NULL",
    ]
    for text in [*texts, "{a,b}", "", "é" * 500]:
        row = Row(text, text, RETURNED, 1.0, "failed", 0, -(2**63), 2**63 - 1, text, text, text, b"\0\xff")
        apply(ledger, VerdictRecord(row, text, (text,), bytes(range(256))), Note(text, "step", text, 1.0, b"\0"))
        job = read(ledger, text)
        assert (job.fun, job.current(), list(job.notes)) == (text, {text: row}, [("step", text)])
        assert ledger.bodies(text) == {text: bytes(range(256))}
        assert [job.jid for job in search.list_jobs(ledger, Filter(policy=text))] == [text]


def test_a_nul_does_not_lose_a_verdict(ledger):
    apply(ledger, VerdictRecord(Row("1", "a", RETURNED, 1.0, "failed", reason="before\0after"), "f\0"))
    assert read(ledger, "1").current()["a"].reason.replace("\0", "\ufffd") == "before\ufffdafter"


def test_a_newer_format_is_refused_and_left_untouched(new_place):
    place = new_place()
    newer = place.open()
    apply(newer, *one_job())
    newer.run(
        f"UPDATE reconcile_format SET version = {FORMAT + 1}" if place.url else f"PRAGMA user_version = {FORMAT + 1}"
    )
    before = contents(newer)
    with pytest.raises(LedgerError, match=f"has format {FORMAT + 1}, .* Upgrade saltext-reconcile"):
        place.open()
    assert contents(newer) == before


def test_a_ledger_of_format_1_still_opens(tmp_path):
    """The dump was written by release 0.1.0, and never changes."""
    with contextlib.closing(sqlite3.connect(tmp_path / "old.db")) as old:
        old.executescript(Path(__file__).with_name("ledger-format-1.sql").read_text())
    with contextlib.closing(SqliteLedger(tmp_path / "old.db", write=True)) as ledger:
        (listed,) = search.list_jobs(ledger, Filter(policy="lenient"))
        job = build_job(read(ledger, listed.jid), 2e9)
        assert (listed.status, job.status, job.args, job.settled) == ("failed", "failed", ["x"], True)
        assert {minion: (each.status, each.raw_retcode) for minion, each in job.minions.items()} == {
            "a": ("warning", 3),
            "b": ("failed", 3),
        }
        assert [each.status for each in job.minions["b"].history] == ["offline", "failed"]
        assert unpack_body(ledger.bodies(listed.jid)["a"]) == ("out", None)
        assert ledger.tallies("rule")["lenient"][0] == 1
        assert ledger.outbox()[1] == one_job(listed.jid)
        with ledger.transaction():
            ledger.add(one_job("2"))
        assert len(search.list_jobs(ledger, Filter())) == 2


def test_a_compressed_body_of_format_1_still_opens():
    body = bytes.fromhex("78019b748bf54e4e665e2ad728311a06a3e960341b8c1605c3aa245c5c52510200ce4f0107")
    assert unpack_body(body) == ("line\n" * 300, "txt")


@pytest.mark.parametrize(("length", "compressed"), [(0, False), (1000, False), (2000, True), (2 << 20, False)])
def test_a_body_of_any_size_comes_back(length, compressed):
    body = deflate(pack_body("x" * length, None))
    assert (unpack_body(body), len(body) < length) == (("x" * length, None), compressed)
