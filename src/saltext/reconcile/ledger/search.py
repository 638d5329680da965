"""Finds jobs. Each query starts from its narrowest index, so a search costs by its answer and not by the ledger."""

import fnmatch
import re
from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from saltext.reconcile.ledger.database import Filter, Listed, Received
from saltext.reconcile.ledger.formats import NO_ARGUMENTS, PRUNED, SHED_JOBS
from saltext.reconcile.ledger.records import DRY_RUN
from saltext.reconcile.ledger.sql import SqlConnection
from saltext.reconcile.model.status import PASSING

# The gate looks this far back, to get past verdicts that do not count.
_LATEST = 8
# Up to this many names or jobs are looked up one by one.
_FEW = 64
# An index is counted up to this many entries, to find the narrowest.
_SAMPLE = 2000
_MINIONS_PER_QUERY = 100
# One master may stamp a job's start, and another a verdict on it.
_SKEW_SECONDS = 3600
_IS_CURRENT = (
    "{0}.phase = (SELECT max(n.phase) FROM reconcile_verdicts n WHERE n.jid = {0}.jid AND n.minion = {0}.minion)"
)


class _Test(NamedTuple):
    sql: str
    values: tuple[object, ...] = ()


class _Way(NamedTuple):
    """An index that leads to the jobs `j`. It is read once for each of `entries`."""

    table: str
    order: str
    entries: list[_Test]
    # This tests the same, for a query that starts from another index.
    test: _Test


def distinct(database: SqlConnection, table: str, column: str) -> list[str]:
    """List the values of a column that leads an index, by skipping from each to the next."""
    least = f"SELECT min({column}) FROM reconcile_{table}"
    rows = database.run(
        f"WITH RECURSIVE names(name) AS ({least} UNION ALL SELECT ({least} WHERE {column} > name) FROM names "
        "WHERE name IS NOT NULL) SELECT name FROM names WHERE name IS NOT NULL"
    )
    return [name for (name,) in rows]


def list_jobs(database: SqlConnection, wanted: Filter) -> list[Listed]:
    """List the newest jobs that fit, up to `limit` for each status. A job that has not settled counts as `running`."""
    ways: list[_Way] = []
    tests = [_Test(f"j.started {sign} ?", (at,)) for sign, at in ((">=", wanted.since), ("<=", wanted.until)) if at]
    if wanted.policy is not None:
        hit = _Test("EXISTS (SELECT 1 FROM reconcile_hits p WHERE p.policy = ? AND p.jid = j.jid)", (wanted.policy,))
        ways.append(_Way("reconcile_hits m", "m.jid", [_Test("m.policy = ?", hit.values)], hit))
    for names, way in (_by_minion(database, wanted), _by_function(database, wanted)):
        if way and not names:
            return []
        if way and names <= _FEW:
            ways.append(way)
        elif way:
            tests.append(way.test)
    listed: list[Listed] = []
    for status in wanted.statuses or [None]:
        found = _list(database, [*ways, *_by_status(status)], tests, wanted.limit)
        listed += sorted(set(found), key=lambda job: job.started, reverse=True)[: wanted.limit]
    return listed


def _by_minion(database: SqlConnection, wanted: Filter) -> tuple[int, _Way | None]:
    if wanted.minion is None:
        return 0, None
    names = _matches(database, "verdicts", "minion", wanted.minion)
    own = wanted.minion_statuses
    current = _IS_CURRENT + f" AND {{0}}.status IN ({', '.join('?' * len(own))})" * bool(own)
    entries = [_Test(f"m.minion = ? AND {current.format('m')}", (name, *own)) for name in names[:_FEW]]
    match = _Test("v.minion = ?", (names[0],)) if len(names) == 1 else _like("v.minion", wanted.minion)
    exists = (
        f"EXISTS (SELECT 1 FROM reconcile_verdicts v WHERE v.jid = j.jid AND {match.sql} AND {current.format('v')})"
    )
    return len(names), _Way("reconcile_verdicts m", "m.at", entries, _Test(exists, (*match.values, *own)))


def _by_function(database: SqlConnection, wanted: Filter) -> tuple[int, _Way | None]:
    if wanted.fun is None:
        return 0, None
    names = _matches(database, "jobs", "fun", wanted.fun)
    entries = [_Test("j.fun = ?", (name,)) for name in names[:_FEW]]
    return len(names), _Way("reconcile_jobs j", "j.started", entries, _like("j.fun", wanted.fun))


def _by_status(status: str | None) -> list[_Way]:
    if status is None:
        return []
    entry = _Test("j.status IS NULL") if status == "running" else _Test("j.status = ?", (status,))
    return [_Way("reconcile_jobs j", "j.started", [entry], _Test("coalesce(j.status, 'running') = ?", (status,)))]


def _list(database: SqlConnection, ways: list[_Way], tests: list[_Test], limit: int) -> list[Listed]:
    everything = _Way("reconcile_jobs j", "j.started", [_Test("1 = 1")], _Test(""))
    way = min(ways, key=lambda each: _width(database, each)) if len(ways) > 1 else [*ways, everything][0]
    join = "" if way.order == "j.started" else f" {database.then} reconcile_jobs j ON j.jid = m.jid"
    rows = []
    for entry in way.entries:
        every = [entry, *tests, *(other.test for other in ways if other is not way)]
        rows += database.run(
            f"SELECT j.jid, j.fun, j.started, j.status FROM {way.table}{join} "
            f"WHERE {' AND '.join(each.sql for each in every)} ORDER BY {way.order} DESC LIMIT ?",
            [*(value for each in every for value in each.values), limit],
        )
    return [Listed._make(row) for row in rows]


def _width(database: SqlConnection, way: _Way) -> int:
    width = 0
    for sql, values in way.entries:
        if width < _SAMPLE:
            sample = f"SELECT 1 FROM {way.table} WHERE {sql} LIMIT {_SAMPLE - width}"
            width += database.run(f"SELECT count(*) FROM ({sample}) s", values)[0][0]
    return width


def _matches(database: SqlConnection, table: str, column: str, pattern: str) -> list[str]:
    if not {"*", "?"} & set(pattern):
        return [pattern]
    match = re.compile(fnmatch.translate(pattern.replace("[", "[[]"))).match
    return list(filter(match, distinct(database, table, column)))


def _like(column: str, pattern: str) -> _Test:
    like = pattern.translate(str.maketrans({"!": "!!", "%": "!%", "_": "!_", "*": "%", "?": "_"}))
    # The column's index is avoided, since every match would be sorted before the newest few are taken.
    return _Test(f"({column} || '') LIKE ? ESCAPE '!'", (like,))


def latest(
    database: SqlConnection, minions: Collection[str], fun: str, args_key: str, since: float, until: float
) -> dict[str, list[Received]]:
    """List the last few verdicts that each minion got for this function and these arguments, dry runs aside.

    An old job that is kept for one minion does not count for another, whose later failure may have been removed.
    """
    marks = database.marks()
    since, shed = max(since, marks.get(PRUNED, 0)), marks.get(SHED_JOBS, 0)
    keyed = args_key != NO_ARGUMENTS
    kind = f"(fun || '') = ? AND args_key <> '{NO_ARGUMENTS}'" if keyed else "fun = ?"
    jobs = database.run(
        f"SELECT jid FROM reconcile_jobs WHERE {kind} AND args_key = ? AND started >= ? "
        f"ORDER BY started DESC LIMIT {_FEW + 1}",
        [fun, args_key, since],
    )
    select = (
        f"SELECT v.minion, j.jid, j.started, v.at, v.phase FROM reconcile_verdicts v {database.then} reconcile_jobs j "
        "ON j.jid = v.jid WHERE NOT EXISTS (SELECT 1 FROM reconcile_verdicts d WHERE d.jid = v.jid "
        f"AND d.minion = v.minion AND d.flags & {DRY_RUN} <> 0) AND (j.started >= ? "
        "OR NOT EXISTS (SELECT 1 FROM reconcile_verdicts n WHERE n.minion = v.minion AND n.at > v.at))"
    )
    rows, names = [], list(minions)
    if len(jobs) <= _FEW:
        for (jid,) in jobs:
            sql = f"{select} AND v.at + 0 <= ? AND v.jid = ? AND v.minion IN ({{}})"
            rows += database.among(sql, names, [shed, until, jid])
    else:
        one = (
            f"SELECT * FROM ({select} AND v.minion = ? AND v.at BETWEEN ? AND ? AND j.fun || '' = ? "
            f"AND j.args_key || '' = ? AND j.started + 0 >= ? ORDER BY v.at DESC LIMIT {_LATEST}) s"
        )
        for start in range(0, len(names), _MINIONS_PER_QUERY):
            some = names[start : start + _MINIONS_PER_QUERY]
            values = [
                each for name in some for each in (shed, name, since - _SKEW_SECONDS, until, fun, args_key, since)
            ]
            rows += database.run(" UNION ALL ".join([one] * len(some)), values)
    found = defaultdict(list)
    for minion, *received in sorted(rows, key=lambda row: row[3], reverse=True):
        found[minion].append(Received._make(received))
    return {minion: found[minion][:_LATEST] for minion in names}


def jobs_since(database: SqlConnection, since: float) -> list[tuple[str, bool]]:
    """A policy or a built-in rule leaves a hit. A budget leaves none, but changes only a job that did not pass."""
    rows = database.run(
        f"SELECT j.jid, j.status IS NULL OR j.status NOT IN ({', '.join('?' * len(PASSING))}) OR EXISTS ("
        "SELECT 1 FROM reconcile_hits h WHERE h.jid = j.jid) FROM reconcile_jobs j WHERE j.started >= ?",
        [*PASSING, since],
    )
    return [(jid, bool(may_differ)) for jid, may_differ in rows]
