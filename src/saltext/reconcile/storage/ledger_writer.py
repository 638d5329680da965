"""Moves the journal into the SQLite ledger, keeps that in order, and reopens or replaces it after a fault."""

import contextlib
import time

from saltext.reconcile.ledger import owner, secrets
from saltext.reconcile.ledger.database import LedgerError
from saltext.reconcile.ledger.formats import FORMAT
from saltext.reconcile.ledger.journal import KEPT_SECONDS
from saltext.reconcile.ledger.records import is_first_verdict
from saltext.reconcile.ledger.sqlite import (
    CorruptError,
    SqliteLedger,
    companions,
    readable,
    set_aside,
    verify_request_path,
)
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.health import HealthFile
from saltext.reconcile.storage.recorder import Recorder
from saltext.reconcile.storage.upkeep import Upkeep

_UPKEEP_SECONDS = 5
_RETRY_SECONDS = 1
# While the ledger is away, the journal must not fill the disk that Salt's job cache is on.
MAX_JOURNAL_BYTES = 1 << 30


class LedgerWriter:
    def __init__(self, config: MasterConfig) -> None:
        self._health = HealthFile.of(config)
        self._recorder = Recorder.of(config)
        self._config = config
        self._ledger: SqliteLedger | None = None
        self._upkeep = Upkeep(config, _UPKEEP_SECONDS)
        self._next_try = 0.0
        self._had_ledger = config.control.read().get("ledger") == str(config.ledger_path)
        self._faulty = True
        # How far each segment of the journal has been redacted while the ledger was away.
        self._redacted: dict[str, int] = {}

    def tick(self) -> bool:
        """Return True while there is more to do."""
        if time.monotonic() < self._next_try:
            return True
        config = self._config
        try:
            more = self._work()
        except (LedgerError, OSError) as error:
            self.close()
            self._faulty, self._next_try = True, time.monotonic() + _RETRY_SECONDS
            corrupt = isinstance(error, CorruptError)
            # A mistyped path may name somebody's file.
            ours = self._had_ledger or config.ledger_path.parent == config.state_folder
            advice = " It is left untouched. Move it away, or set another ledger." if corrupt and not ours else ""
            self._health.fault(
                "ledger",
                f"{error}{advice} Verdicts wait in the journal files meanwhile, where lookups still find them.",
                lasting=True,
            )
            if corrupt and ours:
                self._start_anew(f"was corrupt, and is set aside as {set_aside(config.ledger_path)}")
            self._trim_journal()
            self._redact_journal()
            return True
        if self._faulty:
            self._faulty, self._redacted = False, {}
            self._health.clear("ledger")
        return more

    def close(self) -> None:
        if self._ledger is not None:
            with contextlib.suppress(Exception):
                self._ledger.retire()
        self._ledger = None

    def _work(self) -> bool:
        config = self._config
        if self._ledger is not None and not self._ledger.is_current():
            self.close()
        if verify_request_path(config.ledger_path).exists():
            self._verify()
        if self._ledger is None:
            self._ledger = self._open()
        if self._faulty:
            self._ledger.try_writing()
        _, unreadable = self._ledger.drain(self._recorder.journal)
        if unreadable:
            self._health.fault(
                "records",
                f"{unreadable} records were damaged before they reached the ledger, and are lost. Check the disk.",
                unrecorded=unreadable,
            )
        return self._upkeep.take_turn()

    def _verify(self) -> None:
        """This takes a new connection, since ours may have a good copy of the damaged page in its cache."""
        self.close()
        verify_request_path(self._config.ledger_path).unlink()
        self._ledger = self._open()
        self._ledger.verify()

    def _trim_journal(self) -> None:
        dropped = sum(map(is_first_verdict, readable(self._recorder.journal.shed(MAX_JOURNAL_BYTES))))
        if dropped:
            message = (
                f"Over {MAX_JOURNAL_BYTES >> 20} MB of verdicts were waiting for the ledger, so the oldest were "
                "dropped. Fix what keeps the ledger from being written."
            )
            self._health.fault("journal-full", message, unrecorded=dropped)

    def _redact_journal(self) -> None:
        """Returns that wait for the ledger must not outlast Salt's own copies either."""
        journal = self._recorder.journal
        before = time.time() - max(KEPT_SECONDS, self._config.job_cache_seconds)
        for each in journal.read(dict(self._redacted), started_before=before):
            for exact in readable([each.entry]):
                secrets.erase(journal, each, exact, secrets.without_secrets(exact))
            self._redacted[each.segment] = each.end

    def _open(self) -> SqliteLedger:
        path = self._config.ledger_path
        owner.claim(path)
        if not path.exists():
            # A reader may still hold these open, and they belong to the file that is gone.
            for companion in companions(path):
                companion.unlink(missing_ok=True)
            if self._had_ledger:
                self._start_anew("was deleted")
        ledger = SqliteLedger(path, write=True, ships=bool(self._config.options.postgres))
        if ledger.format < FORMAT:
            ledger.upgrade()
        self._upkeep.use(ledger)
        if not self._had_ledger:
            self._had_ledger = True
            self._config.control.save({"ledger": str(path)})
        return ledger

    def _start_anew(self, what: str) -> None:
        self._had_ledger = False
        message = (
            f"The ledger {self._config.ledger_path} {what}. "
            "A new one was started, which holds only the latest verdicts."
        )
        self._health.fault("ledger-lost", message)
        self._config.control.save({"ledger": None, "ledger_lost": {"message": message, "at": time.time()}})
