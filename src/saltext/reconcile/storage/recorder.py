"""How a process of the master writes to the ledger, and reads it."""

import functools
from typing import TYPE_CHECKING

from saltext.reconcile.ledger.journal import Journal
from saltext.reconcile.ledger.records import Record, encode, is_first_verdict
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.health import HealthFile

if TYPE_CHECKING:
    from saltext.reconcile.ledger.reader import Reader

_NO_SHARED_LEDGER = (
    "A cluster needs PostgreSQL: without it, this peer knows only the returns that reached it, and gives up on no "
    "silent minion. Set ledger to the same postgresql://... on every peer, restart them, and run reconcile.migrate."
)


class Recorder:
    def __init__(self, journal: Journal, health: HealthFile) -> None:
        self.journal, self._health = journal, health

    @staticmethod
    @functools.cache
    def of(config: MasterConfig) -> "Recorder":
        return Recorder(Journal(config.state_folder / "journal"), HealthFile.of(config))

    def record(self, *records: Record) -> None:
        """Append to the journal. This never raises: it counts the verdicts that it could not write."""
        try:
            self.journal.append(*map(encode, records))
        except OSError as error:
            self._health.fault(
                "journal",
                f"Verdicts cannot be recorded in {self.journal.folder}: {error}. Check the disk and its permissions.",
                lasting=True,
                unrecorded=sum(map(is_first_verdict, records)),
            )
        else:
            if self._health.pending:
                self._health.flush()


def ledger_reader(config: MasterConfig) -> "Reader":
    from saltext.reconcile.ledger.reader import Reader  # Workers only write, and need no database driver.

    reader = Reader(config.ledger_path, Recorder.of(config).journal, config.options.postgres)
    if config.opts.get("cluster_id") and not config.options.postgres:
        reader.gaps["peers"] = _NO_SHARED_LEDGER
    return reader
