"""Moves the journal into the database, prunes it, and gets it back on its feet after a fault."""

import contextlib
import time

from saltext.reconcile.ledger.database import LedgerError
from saltext.reconcile.ledger.records import is_first_verdict
from saltext.reconcile.ledger.sqlite import CorruptError, SqliteLedger, companions, readable, set_aside, suspicion
from saltext.reconcile.master.site import Site

_PRUNE_SECONDS = 5
_RETRY_SECONDS = 1
# While the ledger is away, the journal must not fill the disk that Salt's job cache is on.
MAX_JOURNAL_BYTES = 1 << 30


class Keeper:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._ledger: SqliteLedger | None = None
        self._next_prune = self._next_try = 0.0
        self._had_ledger = site.board.read().get("ledger") == str(site.ledger_path)
        self._faulty = True

    def tick(self) -> None:
        if time.monotonic() < self._next_try:
            return
        site = self._site
        try:
            self._work()
        except (LedgerError, OSError) as error:
            self.close()
            self._faulty, self._next_try = True, time.monotonic() + _RETRY_SECONDS
            corrupt = isinstance(error, CorruptError)
            # A mistyped path may name somebody's file.
            ours = self._had_ledger or site.ledger_path.parent == site.folder
            advice = " It is left untouched. Move it away, or set another ledger." if corrupt and not ours else ""
            site.board.fault("ledger", f"{error}{advice} Verdicts wait in the journal meanwhile.", lasting=True)
            if corrupt and ours:
                self._start_anew(f"was corrupt, and is set aside as {set_aside(site.ledger_path)}")
            self._shed()
        else:
            if self._faulty:
                self._faulty = False
                site.board.clear("ledger")

    def close(self) -> None:
        if self._ledger is not None:
            with contextlib.suppress(Exception):
                self._ledger.retire()
        self._ledger = None

    def _work(self) -> None:
        site = self._site
        if self._ledger is not None and not self._ledger.is_current():
            self.close()
        if suspicion(site.ledger_path).exists():
            self._verify()
        if self._ledger is None:
            self._ledger = self._open()
        if self._faulty:
            self._ledger.try_writing()
        _, unreadable = self._ledger.drain(site.journal)
        if unreadable:
            site.board.fault(
                "records", f"{unreadable} records in the journal could not be read.", unrecorded=unreadable
            )
        if time.monotonic() >= self._next_prune:
            now = time.time()
            # A little at a time, so that new verdicts never wait for long.
            before = now - site.options.keep_days * 86_400
            more = self._ledger.prune(before, now) + self._ledger.prune_outbox(before)
            self._next_prune = 0 if more else time.monotonic() + _PRUNE_SECONDS

    def _verify(self) -> None:
        """On a new connection, since ours may have the damaged page in its cache, or never need it."""
        self.close()
        suspicion(self._site.ledger_path).unlink()
        self._ledger = self._open()
        self._ledger.verify()

    def _shed(self) -> None:
        dropped = sum(map(is_first_verdict, readable(self._site.journal.shed(MAX_JOURNAL_BYTES))))
        if dropped:
            message = f"The journal outgrew {MAX_JOURNAL_BYTES >> 20} MB, so its oldest verdicts are dropped."
            self._site.board.fault("journal-full", message, unrecorded=dropped)

    def _open(self) -> SqliteLedger:
        path = self._site.ledger_path
        if not path.exists():
            # A reader may still hold these open, and they belong to the file that is gone.
            for companion in companions(path):
                companion.unlink(missing_ok=True)
            if self._had_ledger:
                self._start_anew("was deleted")
        ledger = SqliteLedger(path, write=True, ships=bool(self._site.options.postgres))
        if not self._had_ledger:
            self._had_ledger = True
            self._site.board.post(ledger=str(path))
        return ledger

    def _start_anew(self, what: str) -> None:
        self._had_ledger = False
        message = f"The ledger {self._site.ledger_path} {what}. A new one holds only the latest verdicts."
        self._site.board.fault("ledger-lost", message)
        self._site.board.post(ledger=None, ledger_lost={"message": message, "at": time.time()})
