"""Finds the results of the states that changed or did not pass.

The results themselves are in the verdicts' summaries. A table lists the runs that have any, each with its shape:
the set of its states and their statuses. Most runs of a fleet share a few shapes, so that table stays small.
"""

import fnmatch
import hashlib
import heapq
import itertools
from collections.abc import Collection, Iterator
from typing import NamedTuple

from saltext.reconcile.history.runs import MinionRun, RunSource
from saltext.reconcile.ledger.database import Database
from saltext.reconcile.model.fleet import PastResult
from saltext.reconcile.model.job import timestamp
from saltext.reconcile.model.status import PASSING
from saltext.reconcile.packing import pack

# With more shapes or minions than this in a query, it is quicker to go through all runs from the newest.
_FEW = 200
_RUNS_AT_ONCE = 50
_SKIPPED = "It was skipped, because a requisite failed."


class ListedRun(NamedTuple):
    at: float
    minion: str
    jid: str
    phase: int
    shape: int


class ResultFilter(NamedTuple):
    """`minion`, `sls` and `id` may have wildcards."""

    minion: str | None = None
    sls: str | None = None
    id: str | None = None
    since: float | None = None
    until: float | None = None
    statuses: tuple[str, ...] = ()
    limit: int = 50

    def fits_run(self, at: float, minion: str) -> bool:
        return (self.since or 0) <= at <= (self.until or at) and _fits(self.minion, minion)

    def fits_state(self, sls: str | None, state_id: str | None, status: str) -> bool:
        return (not self.statuses or status in self.statuses) and _fits(self.sls, sls) and _fits(self.id, state_id)


def _fits(pattern: str | None, text: str | None) -> bool:
    return pattern is None or (text is not None and (text == pattern or fnmatch.fnmatchcase(text, pattern)))


def _results(run: MinionRun) -> list[PastResult]:
    """The last state of the run comes first."""
    row, states = run.row, run.summary.results if run.summary else ()
    eventful = [each for each in reversed(states) if each.changed or not each.passed]
    if not eventful and row.status in PASSING:
        return []
    at, results = timestamp(row.at), []
    if row.status not in PASSING and not any(each.failed_by_itself for each in states):
        results.append(PastResult(at, row.jid, row.minion, None, None, None, row.status, row.reason, None))
    for each in eventful:
        state, reason = (each.sls, each.id, each.function or None), _SKIPPED if each.skipped else each.reason
        results.append(PastResult(at, row.jid, row.minion, *state, each.status, reason, each.duration))
    return results


class ResultStore:
    """It keeps new runs in memory until `save`, and finds results there as well as in the database."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._shapes: dict[int, list[tuple[str | None, str | None, str]]] = {}
        self._new: list[tuple[ListedRun, list[PastResult]]] = []

    def add(self, run: MinionRun) -> None:
        if results := _results(run):
            states = [(each.sls, each.id, each.status) for each in results]
            shape = int.from_bytes(hashlib.sha256(pack(states)).digest()[:7], "big")
            self._shapes[shape] = states
            self._new.append((ListedRun(run.row.at, run.row.minion, run.row.jid, run.row.phase, shape), results))

    def save(self) -> None:
        database = self._database
        known = database.among(
            "SELECT shape FROM reconcile_history_shapes WHERE place = 0 AND shape IN ({})", self._shapes
        )
        new = self._shapes.keys() - {shape for (shape,) in known}
        database.run_many(
            "INSERT INTO reconcile_history_shapes VALUES (?, ?, ?, ?, ?)",
            [(shape, place, *state) for shape in new for place, state in enumerate(self._shapes[shape])],
        )
        database.run_many(
            "INSERT INTO reconcile_history_runs VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
            [listed for listed, _ in self._new],
        )

    def find(self, wanted: ResultFilter) -> list[PastResult]:
        """List the newest results that fit, up to the limit."""
        new = sorted((each for each in self._new if wanted.fits_run(*each[0][:2])), key=lambda each: each[0][:2])
        runs = heapq.merge(reversed(new), self._stored(wanted), key=lambda each: each[0][:2], reverse=True)
        # A run that has only just been folded is in both.
        once = (next(same)[1] for _, same in itertools.groupby(runs, lambda each: each[0][:2]))
        results = (each for some in once for each in some if wanted.fits_state(each.sls, each.id, each.status))
        return list(itertools.islice(results, wanted.limit))

    def _stored(self, wanted: ResultFilter) -> Iterator[tuple[ListedRun, list[PastResult]]]:
        shapes, minions = self._shapes_that_fit(wanted), self._minions_that_fit(wanted)
        # The queries go by the narrowest index, with one for each of its values, so that each can stop early.
        if minions is not None and len(minions) <= _FEW:
            pages = [self._newest(wanted, "minion = ? AND", minion) for minion in minions]
        elif shapes is not None and len(shapes) <= _FEW:
            pages = [self._newest(wanted, "shape = ? AND", shape) for shape in shapes]
        else:
            pages = [self._newest(wanted, "")]
        listed = (
            each
            for each in heapq.merge(*pages, reverse=True)
            if (shapes is None or each.shape in shapes) and (minions is None or each.minion in minions)
        )
        source = RunSource(self._database)
        while some := list(itertools.islice(listed, _RUNS_AT_ONCE)):
            runs = {run.row[:2]: run for run in source.at([(each.jid, each.minion, each.phase) for each in some])}
            yield from ((each, _results(run)) for each in some if (run := runs.get((each.jid, each.minion))))

    def _shapes_that_fit(self, wanted: ResultFilter) -> Collection[int] | None:
        if wanted.sls is None and wanted.id is None and not wanted.statuses:
            return None
        rows = self._database.run("SELECT shape, sls, id, status FROM reconcile_history_shapes")
        fitting = {state for state in {row[1:] for row in rows} if wanted.fits_state(*state)}
        return {row[0] for row in rows if row[1:] in fitting}

    def _minions_that_fit(self, wanted: ResultFilter) -> Collection[str] | None:
        if wanted.minion is None:
            return None
        has_wildcards = set(wanted.minion) & set("*?[")
        known = self._database.run("SELECT minion FROM reconcile_history_hosts") if has_wildcards else []
        return {wanted.minion, *(minion for (minion,) in known if _fits(wanted.minion, minion))}

    def _newest(self, wanted: ResultFilter, test: str, *values: object) -> Iterator[ListedRun]:
        until, size, seen = wanted.until or 1e18, _RUNS_AT_ONCE, set[ListedRun]()
        while True:
            rows = self._database.run(
                f"SELECT * FROM reconcile_history_runs WHERE {test} at >= ? AND at <= ? ORDER BY at DESC LIMIT ?",
                [*values, wanted.since or 0, until, asked := size + len(seen)],
            )
            page = sorted(map(ListedRun._make, rows), reverse=True)
            yield from (each for each in page if each not in seen)
            if len(page) < asked:
                return
            until, size = page[-1].at, min(4 * size, 5000)
            seen = {each for each in (*seen, *page) if each.at == until}
