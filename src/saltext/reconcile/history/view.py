"""Reads the derived tables as they will be once the engine has folded every verdict so far."""

import contextlib
from collections.abc import Collection, Iterator, Sequence

from saltext.reconcile.history import tables
from saltext.reconcile.history.fold import Fold
from saltext.reconcile.history.latest import LatestRun, search
from saltext.reconcile.history.runs import MinionRun, RunSource, is_kept
from saltext.reconcile.ledger import rollouts
from saltext.reconcile.ledger.database import Database
from saltext.reconcile.ledger.records import Record
from saltext.reconcile.ledger.sqlite import SqliteLedger
from saltext.reconcile.model.status import PASSING

# With a longer queue, the engine has been stopped, and a runner would take too long to do its work.
_MAX_QUEUED = 50_000


class HistoryView:
    """`fold` holds the outcome in memory, and is never saved. `complete` is False while the engine is far behind."""

    def __init__(self, ledger: Database, pending: Database, blank: Database, now: float) -> None:
        self._source, self._blank = RunSource(ledger, [pending]), blank
        self._databases, self.now = (ledger, pending), now
        self.fold = Fold(ledger if tables.exist(ledger) else blank, now)
        # A ledger that has no job yet has nothing to catch up on.
        self.complete = tables.are_ready(ledger) or not ledger.run("SELECT 1 FROM reconcile_jobs LIMIT 1")
        self._unfolded: list[MinionRun] = RunSource(pending, [ledger]).everything()
        if self.complete and self.fold.database is ledger:
            queued, runs = self._source.queued(_MAX_QUEUED)
            self.complete = len(queued) < _MAX_QUEUED
            self._unfolded = sorted([*runs, *self._unfolded], key=lambda run: run.row.at)
        if self.complete:
            self.fold.add(self._unfolded)

    def latest(self, scope: str, minions: Collection[str], environment: str = "") -> dict[str, LatestRun]:
        """With an `environment`, only the runs in that one count. A rollout's failed check fails the run before it."""
        found = self._by_verdicts(scope, minions, environment)
        passed = {minion: each.jid for minion, each in found.items() if each.jid and each.status in PASSING}
        progress = rollouts.progress_by_jid(self._databases, set(passed.values()))
        for minion, jid in passed.items():
            if jid in progress and (failure := progress[jid].checked.get(minion)):
                found[minion] = found[minion].failed_after_all(failure)
        return found

    def _by_verdicts(self, scope: str, minions: Collection[str], environment: str) -> dict[str, LatestRun]:
        if self.complete and is_kept(scope) and not environment:
            return self.fold.latest(scope)

        def counts(run: MinionRun) -> bool:
            return run.scope == scope and set(environment.split()) <= set(run.environment.split())

        fold = Fold(self._blank, self.now)
        fold.add_latest([*search(self._source, scope, minions, counts), *filter(counts, self._unfolded)])
        return fold.latest(scope)


@contextlib.contextmanager
def open_view(ledger: Database | None, pending: Sequence[Record], now: float) -> Iterator[HistoryView]:
    """`pending` are the records that are on their way to `ledger`. Read them first, so that none is missed."""
    with contextlib.closing(SqliteLedger(None)) as memory, contextlib.closing(SqliteLedger(None)) as blank:
        memory.add_sound(pending)
        tables.create(blank, now)
        with (ledger or blank).snapshot():
            yield HistoryView(ledger or blank, memory, blank, now)
