"""The result of each state that changed or did not pass."""

import fnmatch
import functools
import hashlib
import heapq
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from saltext.reconcile.history.runs import Run
from saltext.reconcile.ledger.database import Database
from saltext.reconcile.model.status import PASSING, STATUSES

_COLUMNS = "minion, at, number, state, jid, status, duration, reason"
# With more states or minions than this in a query, it is quicker to go through all results from the newest.
_FEW = 200


class StateName(NamedTuple):
    """All three are None for a run that failed as a whole."""

    sls: str | None
    id: str | None
    function: str | None


class StoredResult(NamedTuple):
    minion: str
    at: float
    number: int
    state: int
    jid: str
    status: str
    duration: int | None
    reason: str | None


class ResultFilter(NamedTuple):
    """`minion`, `sls` and `id` may have wildcards."""

    minion: str | None = None
    sls: str | None = None
    id: str | None = None
    since: float | None = None
    until: float | None = None
    statuses: tuple[str, ...] = ()
    limit: int = 50


@functools.lru_cache(maxsize=4096)
def _number(name: StateName) -> int:
    return int.from_bytes(hashlib.sha256(repr(tuple(name)).encode()).digest()[:7], "big")


def _fits(pattern: str | None, text: str | None) -> bool:
    return pattern is None or (text is not None and (text == pattern or fnmatch.fnmatchcase(text, pattern)))


class ResultStore:
    """It keeps new results in memory until `save`, and finds them there as well as in the database."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._names: dict[int, StateName] = {}
        self._new: list[StoredResult] = []

    def add(self, run: Run) -> None:
        row, results = run.row, run.summary.results if run.summary else []
        found: list[tuple[StateName, str, int | None, str | None]] = [
            (StateName(each.sls, each.id, each.function), each.status, each.duration, each.reason)
            for each in results
            if each.changed or not each.passed
        ]
        if row.status not in PASSING and not any(each.failed_by_itself for each in results):
            found.append((StateName(None, None, None), row.status, None, row.reason))
        for position, (name, *rest) in enumerate(found):
            self._names[state := _number(name)] = name
            self._new.append(StoredResult._make((row.minion, row.at, position, state, row.jid, *rest)))

    def save(self) -> None:
        self._database.run_many(
            "INSERT INTO reconcile_history_states VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING",
            [(state, *name) for state, name in self._names.items()],
        )
        self._database.run_many(
            f"INSERT INTO reconcile_history_results ({_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?) "
            "ON CONFLICT DO NOTHING",
            self._new,
        )

    def find(self, wanted: ResultFilter) -> list[tuple[StoredResult, StateName]]:
        """List the newest results that fit, up to the limit."""
        states = minions = None
        if wanted.sls is not None or wanted.id is not None:
            names = self._names | _named(self._database.run("SELECT * FROM reconcile_history_states"))
            states = {each for each, name in names.items() if _fits(wanted.sls, name.sls) and _fits(wanted.id, name.id)}
        if wanted.minion is not None:
            minions = {wanted.minion}
            if set(wanted.minion) & set("*?["):
                known = [minion for (minion,) in self._database.run("SELECT minion FROM reconcile_history_hosts")]
                minions |= {*fnmatch.filter([*known, *(each.minion for each in self._new)], wanted.minion)}

        def fits(result: StoredResult) -> bool:
            return (
                (minions is None or result.minion in minions)
                and (states is None or result.state in states)
                and (not wanted.statuses or result.status in wanted.statuses)
                and (wanted.since or 0) <= result.at <= (wanted.until or result.at)
            )

        # The queries go by the narrowest index, with one for each of its values, so that each can stop early.
        column, values = "status", list[object](wanted.statuses or STATUSES)
        for name, some in (("state", states), ("minion", minions)):
            if some is not None and len(some) <= _FEW:
                column, values = name, list(some)
        stored = heapq.merge(*(self._newest(column, each, wanted, fits) for each in values), key=_age)
        found = {result[:3]: result for result, _ in zip(stored, range(wanted.limit), strict=False)}
        found |= {result[:3]: result for result in filter(fits, self._new)}
        newest = sorted(found.values(), key=_age)[: wanted.limit]
        sql = "SELECT * FROM reconcile_history_states WHERE state IN ({})"
        names = self._names | _named(self._database.among(sql, {result.state for result in newest}))
        return [(result, names[result.state]) for result in newest]

    def _newest(
        self, column: str, value: object, wanted: ResultFilter, fits: Callable[[StoredResult], bool]
    ) -> Iterator[StoredResult]:
        until, size, seen = wanted.until or 1e18, min(wanted.limit, 1000), set[tuple[str, float, int]]()
        while True:
            rows = self._database.run(
                f"SELECT {_COLUMNS} FROM reconcile_history_results WHERE {column} = ? AND at >= ? AND at <= ? "
                "ORDER BY at DESC LIMIT ?",
                [value, wanted.since or 0, until, asked := size + len(seen)],
            )
            page = sorted(map(StoredResult._make, rows), key=_age)
            yield from (result for result in page if result[:3] not in seen and fits(result))
            if len(page) < asked:
                return
            until, size = page[-1].at, min(4 * size, 5000)
            seen = {each for each in seen if each[1] == until} | {each[:3] for each in page if each.at == until}


def _age(result: StoredResult) -> tuple[float, str, int]:
    return -result.at, result.minion, -result.number


def _named(rows: Sequence[Any]) -> dict[int, StateName]:
    return {state: StateName(*name) for state, *name in rows}
