"""Prunes a ledger, finishes its upgrade and keeps it within its size, in the pauses of the thread that writes it."""

import time
from collections.abc import Iterator

from saltext.reconcile.history import tables
from saltext.reconcile.history.upkeep import prune_results
from saltext.reconcile.ledger import retention
from saltext.reconcile.ledger.database import Database
from saltext.reconcile.ledger.upgrade import compact_old_bodies, is_compacting
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.storage import nocache
from saltext.reconcile.storage.clock import PruningClock

_TURN_SECONDS = 0.2
# After a round that found old jobs or a full ledger, it rests this many times as long as that took, up to a limit.
_REST, _LONGEST_REST = 1000, 60
# A nocache job's mark is needed while returns may still come. After that its note keeps them out of the ledger.
_NOCACHE_SECONDS = 86_400


class Upkeep:
    def __init__(self, config: MasterConfig, shortest_rest: float) -> None:
        self._config, self._shortest_rest = config, shortest_rest
        self._clock = PruningClock.of(config.control)
        self._round: Iterator[None] | None = None
        self._database: Database | None = None
        self._next_round = self._spent = 0.0
        self._did_work = False

    def use(self, database: Database) -> None:
        """Call it with each new connection, before adding records that a wrong clock may have stamped."""
        self._database, self._round = database, None
        if is_compacting(database):
            self._next_round = 0
        self._clock.start(database.run("SELECT max(started) FROM reconcile_jobs")[0][0])

    def take_turn(self) -> bool:
        """Work for a moment. Returns whether more is waiting."""
        started = time.monotonic()
        if self._round is None:
            if started < self._next_round or self._database is None:
                return False
            self._round, self._spent = self._work(self._database, self._clock.now()), 0
        # This is set first, so that a round that keeps failing does not stop records from being written.
        self._next_round = started + self._shortest_rest
        for _ in self._round:
            if time.monotonic() > started + _TURN_SECONDS:
                self._spent += _TURN_SECONDS
                return True
        rest = min((self._spent + time.monotonic() - started) * _REST, _LONGEST_REST)
        self._round, self._next_round = None, started + max(rest if self._did_work else 0, self._shortest_rest)
        return False

    def _work(self, database: Database, now: float) -> Iterator[None]:
        options = self._config.options
        now = min(now, database.now())  # A new master has no earlier time to tell a wrong clock by.
        before, limit = (
            now - database.days_to_keep(self._config.name, options.keep_days) * 86_400,
            options.max_ledger_size,
        )
        retention.prune_sightings(database, time.time())
        self._did_work = retention.has_jobs_before(database, before)
        if self._did_work and (spared := _last_highstates(database)) is not None:
            yield from retention.prune(database, before, spared)
        nocache.prune(self._config, time.time() - _NOCACHE_SECONDS)
        while database.prune_outbox(before) or compact_old_bodies(database):
            yield
        if limit and database.is_larger_than(limit):
            self._did_work = True
            yield from _shed(database, limit)
        while limit and database.shrink(limit):
            yield


def _last_highstates(database: Database) -> set[str] | None:
    """It is None while the history is being built from the ledger, when nothing may be removed."""
    return tables.spared_jobs(database) if tables.exist(database) else set()


def _shed(database: Database, limit: int) -> Iterator[None]:
    """The history's rows of a job go with it, so that the ledger is measured without them."""
    if (spared := _last_highstates(database)) is not None:
        for _ in retention.shed(database, limit, time.time(), spared):
            yield
            while prune_results(database):
                yield
