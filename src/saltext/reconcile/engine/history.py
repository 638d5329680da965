"""Keeps the history up to date, and fires the events of problems and of expiring policies."""

import contextlib
import os
import time
from collections.abc import Callable

from saltext.reconcile.commands.policies.in_force import expiring
from saltext.reconcile.engine.tasks import Task
from saltext.reconcile.history import minion_keys, tables, upkeep
from saltext.reconcile.judge.context import utc_date
from saltext.reconcile.ledger.database import Database, LedgerError
from saltext.reconcile.ledger.postgres import PostgresLedger
from saltext.reconcile.ledger.sqlite import SqliteLedger
from saltext.reconcile.master.bus import Bus
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.health import HealthFile
from saltext.reconcile.master.judging import policy_store
from saltext.reconcile.master.minions import accepted_minions
from saltext.reconcile.model.document import write_document
from saltext.reconcile.storage import history
from saltext.reconcile.text import DAY

EXPIRING_TAG = "reconcile/policies/expiring"
_TICK_SECONDS, _IDLE_SECONDS = 2, 30
# A fold costs nearly the same for one run as for ten, so while runs keep coming, the pause between folds grows to this.
# Runners fold the rest in memory, so only events wait for it.
_FOLD_SECONDS = 20
_REVIEW_SECONDS, _PRUNE_SECONDS = 600, 3600
# Between two transactions, the ledger writer gets this long to take the lock. SQLite has no queue for it.
_PAUSE_SECONDS = 0.03
# The workers start before the engine, so a run from up to this long before its start is news too.
_START_SECONDS = 60


class HistoryWriter:
    def __init__(self, config: MasterConfig) -> None:
        self._config, self._health, self._bus = config, HealthFile.of(config), Bus(config)
        self._database: Database | None = None
        self._started = time.time()
        self._review_seconds = min(max(config.options.stale_after / 10, 0.5), _REVIEW_SECONDS)
        self._next_fold = self._pause = self._next_review = self._next_prune = self._reviewed = 0.0
        self._policies_seen: object = None
        self._faulty, self._failed = True, False

    def task(self) -> Task:
        return Task(self.tick, min(_TICK_SECONDS, self._review_seconds), sleep=min(_IDLE_SECONDS, self._review_seconds))

    def tick(self) -> bool:
        failed_before, self._failed = self._failed, False
        if time.monotonic() < self._next_fold:
            return True
        try:
            if (database := self._open()) is None:
                return True
            more = self._work(database)
        except LedgerError as error:
            self.close()
            self._faulty = self._failed = True
            # The ledger's own writers report a fault that they share, so they get one tick to do so first.
            if failed_before and not {"ledger", "postgres"} & self._health.faults().keys():
                self._health.fault(
                    "history", f"The history is not being updated, and no problem event is fired. {error}", lasting=True
                )
            return True
        if self._faulty:
            self._faulty = False
            self._health.clear("history")
        return more

    def close(self) -> None:
        if self._database is not None:
            with contextlib.suppress(Exception):
                self._database.close()
        self._database = None

    def _open(self) -> Database | None:
        if self._database is not None and not self._database.is_current():
            self.close()
        if self._database is None and (database := self._connect()):
            self._database = database
            tables.create(database, self._started - _START_SECONDS)
            tables.renew_triggers(database)
            upkeep.carry_acks_over(database, time.time())
        return self._database

    def _connect(self) -> Database | None:
        """Returns None while the local ledger is missing or faulty, which the ledger writer reports and mends."""
        if url := self._config.options.postgres:
            return PostgresLedger(url)
        return SqliteLedger.existing(self._config.ledger_path, ships=False)

    def _work(self, database: Database) -> bool:
        config = self._config
        if tables.mark(database, tables.CATCHING_UP) is not None:
            _until_done(lambda: upkeep.catch_up(database, time.time()))
        runs, events = upkeep.waiting(database)
        if runs:
            _until_done(lambda: upkeep.fold_queue(database, time.time()))
        self._pause = min(self._pause + 1, _FOLD_SECONDS, self._review_seconds) if runs else 0
        self._next_fold = time.monotonic() + self._pause
        if review := time.monotonic() >= self._next_review:
            self._review(database)
        if self._note_expiring(database) or runs or review:
            runs, events = upkeep.waiting(database)
        if events:
            _until_done(lambda: upkeep.fire_events(database, self._bus.fire))
        if time.monotonic() >= self._next_prune:
            keep_seconds = config.options.keep_days * DAY
            self._next_prune = time.monotonic() + min(_PRUNE_SECONDS, keep_seconds / 10)
            _until_done(lambda: upkeep.prune_results(database))
            upkeep.prune_the_rest(database, time.time(), keep_seconds)
        return runs

    def _review(self, database: Database) -> None:
        config, now = self._config, time.time()
        keys, pki_dir = accepted_minions(config), history.pki_dir(config)
        minion_keys.remember(pki_dir, database, written_since=self._reviewed)
        upkeep.review(database, now, config.name, keys, config.options.stale_after, pki_dir)
        self._reviewed, self._next_review = now, time.monotonic() + self._review_seconds

    def _note_expiring(self, database: Database) -> bool:
        """It looks again each day, and whenever a pillar's policies change. Returns whether it did."""
        try:
            seen = utc_date(), os.stat(policy_store(self._config).folder / "owners").st_mtime_ns
        except FileNotFoundError:
            return False
        if seen == self._policies_seen:
            return False
        for each in expiring(self._config):
            key = f"{each.kind} {each.name} {each.expires}"
            upkeep.add_event_once(database, time.time(), key, EXPIRING_TAG, write_document(each))
        self._policies_seen = seen
        return True


def _until_done(step: Callable[[], bool]) -> None:
    while step():
        time.sleep(_PAUSE_SECONDS)
