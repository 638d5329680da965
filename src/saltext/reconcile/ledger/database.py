"""Adds records to the ledger's tables and reads jobs back, in SQL that SQLite and PostgreSQL both take."""

import functools
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from saltext.reconcile.ledger.compaction import dictionaries
from saltext.reconcile.ledger.compaction.compact import HEAD, dictionary_of
from saltext.reconcile.ledger.records import (
    NOCACHE,
    RETURNED,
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
from saltext.reconcile.ledger.sql import CHUNK, SqlConnection
from saltext.reconcile.ledger.sql import LedgerError as LedgerError

# A jid and a minion.
_Key = tuple[str, str]
_ADD_VERDICT = (
    f"INSERT INTO reconcile_verdicts VALUES ({', '.join('?' * len(Row._fields))}) ON CONFLICT (jid, minion, phase) "
    f"DO UPDATE SET {', '.join(f'{name} = excluded.{name}' for name in Row._fields[3:])} "
    f"WHERE reconcile_verdicts.flags & {STAND_IN} > excluded.flags & {STAND_IN}"
)
# An answer that is stamped this far ahead was taken before the clock was set back.
_AHEAD_SECONDS = 1


class Filter(NamedTuple):
    """Which jobs to list. `fun` and `minion` may have the wildcards `*` and `?`."""

    since: float | None = None
    until: float | None = None
    fun: str | None = None
    minion: str | None = None
    statuses: tuple[str, ...] = ()
    policy: str | None = None
    limit: int = 50
    # The status of `minion` itself is one of these, whatever its job's is.
    minion_statuses: tuple[str, ...] = ()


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


class Database(SqlConnection):
    # A database in memory stores values as they come.
    transient = False

    @functools.cached_property
    def dictionaries(self) -> dictionaries.Dictionaries:
        return dictionaries.Dictionaries(self)

    def expand(self, stored: Sequence[bytes | None]) -> list[bytes | None]:
        """Restore the bodies and the `extra` of rows that were read with `run`, since they may be compact."""
        return dictionaries.expand(self, stored)

    def apply(self, records: Iterable[Record]) -> list[VerdictRecord]:
        """Add records, within a transaction. Returns the verdicts that are news: a return that came twice is none."""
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
        self._add("notes", kinds[Note])
        self.remove({note.jid for note in kinds[Note] if note.kind == NOCACHE}, only_bodies=True)
        self._add("hits", sorted({(rule, each.row.jid) for each in verdicts for rule in each.rules}))
        self.run_many(
            "INSERT INTO reconcile_sightings VALUES (?, ?, ?, ?, ?) ON CONFLICT (subject, minion) DO UPDATE "
            "SET probe = excluded.probe, at = excluded.at, jids = excluded.jids "
            "WHERE excluded.at > reconcile_sightings.at OR reconcile_sightings.at > ?",
            [(*answer, time.time() + _AHEAD_SECONDS) for answer in sorted(kinds[ProbeAnswer])],
        )
        return self._add_verdicts(verdicts) if verdicts else []

    def _add_verdicts(self, verdicts: list[VerdictRecord]) -> list[VerdictRecord]:
        """The first verdict of a minion and phase stands, with its own body, since two hosts may have one id."""
        known, with_body = self._known({each.row[:2] for each in verdicts})
        unkept = self.among(
            f"SELECT jid FROM reconcile_notes WHERE kind = '{NOCACHE}' AND jid IN ({{}})",
            {each.row.jid for each in verdicts if each.body},
        )
        nocache = {jid for (jid,) in unkept}
        self.dictionaries.discard()
        rows, bodies, firsts = [], [], []
        for record in verdicts:
            row, fun, _, body = record
            key, phases = row[:2], known.setdefault(row[:2], {})
            if row.phase in phases and phases[row.phase] & STAND_IN <= row.flags & STAND_IN:
                continue
            if _is_first(row, phases):
                firsts.append(record)
            phases[row.phase] = row.flags
            if row.extra and not row.flags & STAND_IN:
                row = row._replace(extra=self._compact(row.extra, fun, row, body=False))
            rows.append(row)
            if body is not None and key not in with_body and row.jid not in nocache:
                with_body.add(key)
                bodies.append((*key, self._compact(body, fun, row, body=True)))
        self.run_many(_ADD_VERDICT, rows)
        self._add("bodies", bodies)
        self.dictionaries.save()
        return firsts

    def _compact(self, value: bytes, fun: str, row: Row, *, body: bool) -> bytes:
        return value if self.transient else self.dictionaries.compact(value, fun, row.minion, row.at, body=body)

    def _known(self, keys: Iterable[_Key]) -> tuple[dict[_Key, dict[int, int]], set[_Key]]:
        """Give the flags of each phase that is stored for these jobs and minions, and say which of them have a body."""
        wanted, phases, with_body = list(keys), dict[_Key, dict[int, int]](), set[_Key]()
        for start in range(0, len(wanted), CHUNK):
            some = wanted[start : start + CHUNK]
            for jid, minion, phase, flags, body in self.run(
                "SELECT v.jid, v.minion, v.phase, v.flags, b.jid "
                f"FROM (VALUES {', '.join(['(?, ?)'] * len(some))}) k {self.then} reconcile_verdicts v "
                "ON v.jid = k.column1 AND v.minion = k.column2 "
                "LEFT JOIN reconcile_bodies b ON b.jid = v.jid AND b.minion = v.minion",
                [part for key in some for part in key],
            ):
                phases.setdefault((jid, minion), {})[phase] = flags
                if body is not None:
                    with_body.add((jid, minion))
        return phases, with_body

    def remove(self, jids: Collection[str], *, only_bodies: bool = False) -> None:
        """Delete jobs, or their bodies. Call it within a transaction."""
        if not jids:
            return
        self.lock_jobs(jids)
        heads = self.among(f"SELECT substr(body, 1, {HEAD}) FROM reconcile_bodies WHERE jid IN ({{}})", jids)
        if not only_bodies:
            extras = f"SELECT substr(extra, 1, {HEAD}) FROM reconcile_verdicts WHERE extra IS NOT NULL"
            heads += self.among(f"{extras} AND jid IN ({{}})", jids)
        for table in ("bodies",) if only_bodies else ("verdicts", "bodies", "hits", "notes", "jobs"):
            self.among(f"DELETE FROM reconcile_{table} WHERE jid IN ({{}})", jids)
        dictionaries.release(self, (head for (head,) in heads))

    def _add(self, table: str, rows: Sequence[Sequence[object]]) -> None:
        if rows:
            marks = ", ".join("?" * len(rows[0]))
            self.run_many(f"INSERT INTO reconcile_{table} VALUES ({marks}) ON CONFLICT DO NOTHING", rows)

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
        for row in self._rows(job.jid):
            job.add(row)
        for values in self.run("SELECT * FROM reconcile_notes WHERE jid = ?", [job.jid]):
            job.notes.setdefault(values[1:3], Note._make(values))
        return True

    def bodies(self, jid: str) -> dict[str, bytes]:
        stored = dict(self.run("SELECT minion, body FROM reconcile_bodies WHERE jid = ?", [jid]))
        return {minion: body for minion, body in zip(stored, self.expand([*stored.values()]), strict=True) if body}

    def _rows(self, jid: str) -> list[Row]:
        rows = list(map(Row._make, self.run("SELECT * FROM reconcile_verdicts WHERE jid = ?", [jid])))
        places = [place for place, row in enumerate(rows) if row.extra and dictionary_of(row.extra) is not None]
        if places:
            for place, extra in zip(places, self.expand([rows[place].extra for place in places]), strict=True):
                rows[place] = Row._make((*rows[place][:-1], extra))
        return rows

    def probe_answers(self, subject: str, since: float) -> list[ProbeAnswer]:
        rows = self.run("SELECT * FROM reconcile_sightings WHERE subject = ? AND at >= ?", [subject, since])
        return [ProbeAnswer._make(row) for row in rows]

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
            for row in sorted(self._rows(jid), key=lambda row: -row.phase):
                yield VerdictRecord(row, fun, rules, bodies.pop(row.minion, None))
        yield from map(Note._make, self.run("SELECT * FROM reconcile_notes WHERE jid = ?", [jid]))


def _is_first(row: Row, phases: Collection[int]) -> bool:
    """A return that comes both directly and through a syndic has two phases, and counts once."""
    return row.phase not in phases and (row.phase < RETURNED or max(phases, default=0) < RETURNED)
