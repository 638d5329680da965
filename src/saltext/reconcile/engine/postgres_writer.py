"""Sends this master's records to PostgreSQL. A record leaves the outbox only once it has been committed there."""

import contextlib
import time
from collections.abc import Sequence

from saltext.reconcile.ledger.database import LedgerError
from saltext.reconcile.ledger.formats import FORMAT
from saltext.reconcile.ledger.postgres import OLD_FORMAT, PostgresLedger, RefusedError
from saltext.reconcile.ledger.records import Record, jid_of
from saltext.reconcile.ledger.sqlite import SqliteLedger
from saltext.reconcile.master import other_masters
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.health import HealthFile
from saltext.reconcile.master.judging import policy_store
from saltext.reconcile.policy.store import MASTER
from saltext.reconcile.storage.recorder import Recorder
from saltext.reconcile.storage.upkeep import Upkeep

_CHECK_IN_SECONDS = 2
# A master that has had a record waiting, or has not checked in, for this long is behind.
_BEHIND_SECONDS = 3 * _CHECK_IN_SECONDS
# How long the others wait for one that has stopped checking in while PostgreSQL is up.
_WAIT_SECONDS = 30
_RETRY_SECONDS = 2
_UPKEEP_SECONDS = 60


class PostgresWriter:
    def __init__(self, config: MasterConfig, url: str) -> None:
        self._health = HealthFile.of(config)
        self._recorder = Recorder.of(config)
        self._policies = policy_store(config)
        self._config, self._url = config, url
        self._local: SqliteLedger | None = None
        self._shared: PostgresLedger | None = None
        self._next_try = self._next_check_in = self._connected = 0.0
        self._upkeep = Upkeep(config, _UPKEEP_SECONDS)
        self._caught_up = -float("inf")
        # A point in time, and the sizes that the journal's segments had then.
        self._mark: tuple[float, dict[str, int]] | None = None
        self._faulty = True

    def tick(self) -> None:
        if time.monotonic() < self._next_try:
            return
        try:
            self._work()
        except LedgerError as error:
            self.close()
            self._faulty, self._next_try = True, time.monotonic() + _RETRY_SECONDS
            other_masters.save(self._config, other_masters.last_known(self._config), in_step=False)
            self._health.fault(
                "postgres",
                f"{error} This master keeps its verdicts, and sends them once PostgreSQL can be used.",
                lasting=True,
            )
        else:
            if self._faulty:
                self._faulty = False
                self._health.clear("postgres")

    def close(self) -> None:
        for database in filter(None, (self._local, self._shared)):
            with contextlib.suppress(Exception):
                database.close()
        self._local = self._shared = None

    def _work(self) -> None:
        if self._shared is None:
            self._shared, self._connected = PostgresLedger(self._url), time.monotonic()
            if self._shared.format < FORMAT:
                raise LedgerError(OLD_FORMAT)
            self._upkeep.use(self._shared)
        self._send(self._shared)
        if time.monotonic() >= self._next_check_in:
            self._check_in(self._shared)
            self._next_check_in = time.monotonic() + _CHECK_IN_SECONDS
        self._upkeep.take_turn()

    def _send(self, shared: PostgresLedger) -> None:
        if self._local is not None and not self._local.is_current():
            self._local.close()
            self._local = None
        self._local = self._local or SqliteLedger.existing(self._config.ledger_path, ships=True)
        deadline = time.monotonic() + _CHECK_IN_SECONDS
        while self._local is not None and time.monotonic() < deadline:
            marked, sizes = self._mark = self._mark or (time.monotonic(), self._recorder.journal.sizes())
            offsets = self._local.offsets()
            drained = all(offsets.get(name, 0) >= sizes.get(name, 0) for name in self._recorder.journal.sizes())
            waiting = self._local.unshipped()
            last, records = self._local.outbox()
            if last:
                self._apply(shared, records)
                self._local.shipped(last, records)
            if len(records) >= waiting:
                if drained:
                    self._caught_up, self._mark = marked, None
                return

    def _apply(self, shared: PostgresLedger, records: Sequence[Record]) -> None:
        """A record that the server will never take is left out, or it would hold up all that follow it."""
        try:
            with shared.transaction():
                shared.apply(records)
        except RefusedError as error:
            if len(records) > 1:
                self._apply(shared, records[: len(records) // 2])
                self._apply(shared, records[len(records) // 2 :])
            else:
                message = f"A record of job {jid_of(records[0])} stays on this master alone. {error}"
                self._health.fault("postgres-refused", message)

    def _check_in(self, shared: PostgresLedger) -> None:
        config, now = self._config, time.monotonic()
        shared.read_format()  # A later release may have upgraded it.
        shared.check_in(config.name, self._policies.revision(MASTER), behind=now - self._caught_up > _BEHIND_SECONDS)
        masters = {}
        for name, each in shared.masters(config.options.keep_days * 86_400 + other_masters.GONE_SECONDS).items():
            # After an outage nobody has checked in lately, so the wait counts from its end.
            awaited = min(each.age, now - self._connected) < _WAIT_SECONDS
            if awaited or each.age < other_masters.GONE_SECONDS:
                behind = awaited and (each.behind or each.age > _BEHIND_SECONDS)
                masters[name] = other_masters.OtherMaster(each.revision, time.time() - each.age, behind)
        other_masters.save(
            config, masters, in_step=not any(each.behind for name, each in masters.items() if name != config.name)
        )
