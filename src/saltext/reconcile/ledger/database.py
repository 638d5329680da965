"""The ledger's tables and queries, in SQL that SQLite and PostgreSQL both take."""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from saltext.reconcile.ledger.records import (
    DRY_RUN,
    NOCACHE,
    STAND_IN,
    Done,
    JobInfo,
    JobRecord,
    Note,
    ProbeAnswer,
    Record,
    RecordedJob,
    Row,
    VerdictRecord,
)

FORMAT = 1

# These statements bring a ledger to each format from the one before. A released entry never changes.
MIGRATIONS = {
    1: [
        """CREATE TABLE reconcile_jobs (
            jid TEXT PRIMARY KEY, fun TEXT NOT NULL, started DOUBLE PRECISION NOT NULL,
            args_key TEXT, info {blob}, status TEXT, version INTEGER NOT NULL DEFAULT 0)""",
        "CREATE INDEX reconcile_jobs_started ON reconcile_jobs (started)",
        "CREATE INDEX reconcile_jobs_fun ON reconcile_jobs (fun, started)",
        "CREATE INDEX reconcile_jobs_status ON reconcile_jobs (status, started)",
        """CREATE TABLE reconcile_verdicts (
            jid TEXT NOT NULL, minion TEXT NOT NULL, phase SMALLINT NOT NULL, at DOUBLE PRECISION NOT NULL,
            status TEXT NOT NULL, flags INTEGER NOT NULL, retcode BIGINT, raw_retcode BIGINT,
            policy TEXT, reason TEXT, revision TEXT, extra {blob}, PRIMARY KEY (jid, minion, phase)) {clustered}""",
        "CREATE INDEX reconcile_verdicts_minion ON reconcile_verdicts (minion, jid)",
        "CREATE TABLE reconcile_bodies "
        "(jid TEXT NOT NULL, minion TEXT NOT NULL, body {blob}, PRIMARY KEY (jid, minion))",
        "CREATE TABLE reconcile_hits (policy TEXT NOT NULL, jid TEXT NOT NULL, PRIMARY KEY (policy, jid)) {clustered}",
        "CREATE INDEX reconcile_hits_jid ON reconcile_hits (jid)",
        """CREATE TABLE reconcile_notes (
            jid TEXT NOT NULL, kind TEXT NOT NULL, key TEXT NOT NULL, at DOUBLE PRECISION NOT NULL, body {blob},
            PRIMARY KEY (jid, kind, key))""",
        """CREATE TABLE reconcile_sightings (
            minion TEXT NOT NULL, subject TEXT NOT NULL, probe TEXT NOT NULL, at DOUBLE PRECISION NOT NULL,
            jids TEXT NOT NULL, PRIMARY KEY (subject, minion)) {clustered}""",
    ]
}
_OF_A_JOB = ("verdicts", "bodies", "hits", "notes", "jobs")
# The gate looks this far back, to get past verdicts that do not count.
_LATEST = 8
_SIGHTING_SECONDS = 3600
_ADD_VERDICT = (
    f"INSERT INTO reconcile_verdicts VALUES ({', '.join('?' * len(Row._fields))}) ON CONFLICT (jid, minion, phase) "
    f"DO UPDATE SET {', '.join(f'{name} = excluded.{name}' for name in Row._fields[3:])} "
    f"WHERE reconcile_verdicts.flags & {STAND_IN} > excluded.flags & {STAND_IN}"
)
# A body is stored only with its own verdict, since two hosts with one id may both return.
_ADD_BODY = (
    "INSERT INTO reconcile_bodies SELECT jid, minion, ? FROM reconcile_verdicts "
    "WHERE jid = ? AND minion = ? AND phase = ? AND at = ? AND NOT EXISTS ("
    f"SELECT 1 FROM reconcile_notes n WHERE n.jid = reconcile_verdicts.jid AND n.kind = '{NOCACHE}'"
    ") ON CONFLICT DO NOTHING"
)


class LedgerError(Exception):
    """The database cannot be used just now. The message says why and what to do, and holds no password."""


class Filter(NamedTuple):
    """Which jobs to list. `fun` and `minion` may have the wildcards `*` and `?`."""

    since: float | None = None
    until: float | None = None
    fun: str | None = None
    minion: str | None = None
    statuses: tuple[str, ...] = ()
    policy: str | None = None
    limit: int = 50


class Listed(NamedTuple):
    jid: str
    fun: str
    started: float
    status: str | None


class Received(NamedTuple):
    """When a job started and when a minion got its verdict, by the master's clock. A jid proves neither."""

    jid: str
    started: float
    at: float
    phase: int


class Database(ABC):
    """One connection, for one thread. Every method raises LedgerError when the database fails."""

    # This forces the order of a join, where the planner has no statistics to go by.
    _then = "JOIN"

    @abstractmethod
    def run(self, sql: str, values: Sequence[object] = ()) -> list[Any]:
        """Run one statement, which has `?` for its values, and return its rows."""

    @abstractmethod
    def run_many(self, sql: str, rows: Sequence[Sequence[object]]) -> None: ...

    @abstractmethod
    def transaction(self) -> contextlib.AbstractContextManager[object]: ...

    @abstractmethod
    def close(self) -> None: ...

    def apply(self, records: Iterable[Record]) -> None:
        """Add records. Call it within a transaction."""
        kinds: dict[type, list[Any]] = {JobRecord: [], VerdictRecord: [], Note: [], Done: [], ProbeAnswer: []}
        for record in records:
            kinds[type(record)].append(record)
        verdicts: list[VerdictRecord] = sorted(kinds[VerdictRecord], key=lambda each: each.row.at)
        # Every job gets its row first, in one order, so that two masters cannot deadlock.
        jobs = {note.jid: (note.jid, "", note.at) for note in kinds[Note]}
        jobs |= {each.row.jid: (each.row.jid, each.fun, each.row.at) for each in reversed(verdicts)}
        jobs |= {each.jid: each[:3] for each in (*kinds[Done], *kinds[JobRecord])}
        self.run_many(
            "INSERT INTO reconcile_jobs (jid, fun, started) VALUES (?, ?, ?) "
            "ON CONFLICT (jid) DO UPDATE SET fun = excluded.fun WHERE reconcile_jobs.fun = ''",
            sorted(jobs.values()),
        )
        self.run_many(
            "UPDATE reconcile_jobs SET fun = ?, started = ?, args_key = ?, info = ? WHERE jid = ? AND info IS NULL",
            [(*job[1:], job.jid) for job in kinds[JobRecord]],
        )
        self.run_many(
            "UPDATE reconcile_jobs SET status = ?, version = ? WHERE jid = ? AND version < ?",
            [(done.status, done.version, done.jid, done.version) for done in kinds[Done]],
        )
        self.run_many(_ADD_VERDICT, [each.row for each in verdicts])
        self.run_many(_ADD_BODY, [(each.body, *each.row[:4]) for each in verdicts if each.body is not None])
        self._add("hits", sorted({(rule, each.row.jid) for each in verdicts for rule in each.rules}))
        self._add("notes", kinds[Note])
        self.run_many("DELETE FROM reconcile_bodies WHERE jid = ?", [n[:1] for n in kinds[Note] if n.kind == NOCACHE])
        self.run_many(
            "INSERT INTO reconcile_sightings VALUES (?, ?, ?, ?, ?) ON CONFLICT (subject, minion) DO UPDATE "
            "SET probe = excluded.probe, at = excluded.at, jids = excluded.jids "
            "WHERE excluded.at > reconcile_sightings.at",
            sorted(kinds[ProbeAnswer]),
        )

    def _add(self, table: str, rows: Sequence[Sequence[object]]) -> None:
        if rows:
            marks = ", ".join("?" * len(rows[0]))
            self.run_many(f"INSERT INTO reconcile_{table} VALUES ({marks}) ON CONFLICT DO NOTHING", rows)

    def claim(self, done: Done) -> bool:
        """Record that a job has settled. Only the first caller with this version of it gets True."""
        return bool(
            self.run(
                "INSERT INTO reconcile_jobs (jid, fun, started, status, version) VALUES (?, ?, ?, ?, ?) "
                "ON CONFLICT (jid) DO UPDATE SET status = excluded.status, version = excluded.version "
                "WHERE reconcile_jobs.version < excluded.version RETURNING jid",
                done,
            )
        )

    def read_job(self, job: RecordedJob) -> bool:
        """Add what this database knows to `job`. Returns whether it knows the job."""
        found = self.run("SELECT fun, started, info, version, args_key FROM reconcile_jobs WHERE jid = ?", [job.jid])
        if not found:
            return False
        fun, started, info, version, args_key = found[0]
        job.args_key = job.args_key or args_key
        job.version = max(job.version, version)
        if not job.info and (info or not job.fun):
            job.fun, job.started, job.info = fun, started, JobInfo.unpack(info)
        for values in self.run("SELECT * FROM reconcile_verdicts WHERE jid = ?", [job.jid]):
            job.add(Row._make(values))
        for values in self.run("SELECT * FROM reconcile_notes WHERE jid = ?", [job.jid]):
            job.notes.setdefault(values[1:3], Note._make(values))
        return True

    def bodies(self, jid: str) -> dict[str, bytes]:
        return dict(self.run("SELECT minion, body FROM reconcile_bodies WHERE jid = ?", [jid]))

    def probe_answers(self, subject: str, since: float) -> list[ProbeAnswer]:
        rows = self.run("SELECT * FROM reconcile_sightings WHERE subject = ? AND at >= ?", [subject, since])
        return [ProbeAnswer._make(row) for row in rows]

    def list_jobs(self, wanted: Filter) -> list[Listed]:
        """List the newest jobs that fit. A job that has not settled counts as `running`."""
        source, order = "reconcile_jobs j", "j.started"
        tests: list[tuple[str, list[object]]] = []
        exact_minion = wanted.minion is not None and not {"*", "?"} & set(wanted.minion)
        # The query starts from the narrowest index.
        if wanted.policy is not None:
            source, order = f"reconcile_hits h {self._then} reconcile_jobs j ON j.jid = h.jid", "h.jid"
            tests.append(("h.policy = ?", [wanted.policy]))
        elif exact_minion:
            source, order = f"reconcile_verdicts m {self._then} reconcile_jobs j ON j.jid = m.jid", "m.jid"
            newest = "SELECT max(phase) FROM reconcile_verdicts n WHERE n.jid = m.jid AND n.minion = m.minion"
            tests.append((f"m.minion = ? AND m.phase = ({newest})", [wanted.minion]))
        if wanted.minion is not None and order != "m.jid":
            test, values = _glob("v.minion", wanted.minion)
            tests.append((f"EXISTS (SELECT 1 FROM reconcile_verdicts v WHERE v.jid = j.jid AND {test})", values))
        if wanted.fun is not None:
            tests.append(_glob("j.fun", wanted.fun))
        tests += [
            (test, [at]) for test, at in (("j.started >= ?", wanted.since), ("j.started <= ?", wanted.until)) if at
        ]

        listed: list[Listed] = []
        # Each status gets its own query, so that each can stop early in its index.
        for status in wanted.statuses or [""]:
            own: list[object] = [] if status == "running" else [status]
            every = [*tests, ("j.status = ?" if own else "j.status IS NULL", own)] if status else tests
            where = " AND ".join(test for test, _ in every) or "1 = 1"
            sql = f"SELECT j.jid, j.fun, j.started, j.status FROM {source} WHERE {where} ORDER BY {order} DESC LIMIT ?"
            listed += map(Listed._make, self.run(sql, [*(v for _, values in every for v in values), wanted.limit]))
        return listed

    def latest(self, minion: str, fun: str, args_key: str, since: float) -> list[Received]:
        """List the last few verdicts that the minion got for this function and these arguments, dry runs aside."""
        rows = self.run(
            f"SELECT j.jid, j.started, v.at, v.phase FROM reconcile_verdicts v {self._then} reconcile_jobs j "
            "ON j.jid = v.jid WHERE v.minion = ? AND j.fun = ? AND j.args_key = ? AND j.started >= ? AND NOT EXISTS ("
            "SELECT 1 FROM reconcile_verdicts d WHERE d.jid = v.jid AND d.minion = v.minion "
            f"AND d.flags & {DRY_RUN} <> 0"
            ") ORDER BY v.at DESC LIMIT ?",
            [minion, fun, args_key, since, _LATEST],
        )
        return [Received._make(row) for row in rows]

    def prune(self, before: float, now: float, rows: int = 20_000) -> int:
        """Remove whole jobs that started before `before`, about `rows` verdicts' worth. Returns how many jobs."""
        pruned = 0
        with self.transaction():
            self.run("DELETE FROM reconcile_sightings WHERE at < ?", [now - _SIGHTING_SECONDS])
            for (jid,) in self.run(
                "SELECT jid FROM reconcile_jobs WHERE started < ? ORDER BY started LIMIT 500", [before]
            ):
                rows -= self.run("SELECT count(*) FROM reconcile_verdicts WHERE jid = ?", [jid])[0][0]
                for table in _OF_A_JOB:
                    self.run(f"DELETE FROM reconcile_{table} WHERE jid = ?", [jid])
                pruned += 1
                if rows <= 0:
                    break
        return pruned

    def export(self, jid: str) -> Iterator[Record]:
        """Yield the records that make up this job, for another database."""
        for fun, started, args_key, info, status, version in self.run(
            "SELECT fun, started, args_key, info, status, version FROM reconcile_jobs WHERE jid = ?", [jid]
        ):
            if info is not None:
                yield JobRecord(jid, fun, started, args_key, info)
            if status is not None:
                yield Done(jid, fun, started, status, version)
            rules = tuple(rule for (rule,) in self.run("SELECT policy FROM reconcile_hits WHERE jid = ?", [jid]))
            bodies = self.bodies(jid)
            for row in map(Row._make, self.run("SELECT * FROM reconcile_verdicts WHERE jid = ?", [jid])):
                yield VerdictRecord(row, fun, rules, bodies.pop(row.minion, None))
        yield from map(Note._make, self.run("SELECT * FROM reconcile_notes WHERE jid = ?", [jid]))


def _glob(column: str, pattern: str) -> tuple[str, list[object]]:
    if not {"*", "?"} & set(pattern):
        return f"{column} = ?", [pattern]
    like = pattern.translate(str.maketrans({"!": "!!", "%": "!%", "_": "!_", "*": "%", "?": "_"}))
    # The column's index is avoided, since every match would be sorted before the newest few are taken.
    return f"({column} || '') LIKE ? ESCAPE '!'", [like]


def migration(found: int, where: str, **dialect: str) -> list[str]:
    """List the statements that bring a ledger of format `found` up to date."""
    if found > FORMAT:
        raise LedgerError(
            f"The ledger {where} has format {found}, and this release reads up to {FORMAT}. "
            "It is left untouched. Upgrade saltext-reconcile, or set another ledger."
        )
    return [sql.format(**dialect) for version in range(found + 1, FORMAT + 1) for sql in MIGRATIONS[version]]
