"""Reads the ledger as a whole: PostgreSQL, this master's database, and what is still in the journal."""

import contextlib
import functools
import os
import time
from collections.abc import Callable, Collection
from pathlib import Path
from typing import TypeVar

from saltext.reconcile import files
from saltext.reconcile.ledger import rollouts, search, secrets
from saltext.reconcile.ledger.database import Database, Filter, LedgerError, Listed, Received
from saltext.reconcile.ledger.formats import FORMAT
from saltext.reconcile.ledger.journal import Journal
from saltext.reconcile.ledger.postgres import OLD_FORMAT, PostgresLedger
from saltext.reconcile.ledger.records import ProbeAnswer, Record, RecordedJob, jid_of
from saltext.reconcile.ledger.sqlite import CorruptError, SqliteLedger, readable, verify_request_path

T = TypeVar("T")
_RETRY_SECONDS = 5


class Reader:
    """It never raises for a source that cannot be read. It answers from the others, and `gaps` says what is missing."""

    def __init__(self, path: Path, journal: Journal | None, postgres: str | None) -> None:
        self._path, self._journal, self._url = path, journal, postgres
        self._local: SqliteLedger | None = None
        self._shared: PostgresLedger | None = None
        self._retry_at = 0.0
        self.gaps: dict[str, str] = {}

    def __enter__(self) -> "Reader":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        for database in (self._local, self._shared):
            if database is not None:
                database.close()
        self._local = self._shared = None

    def local(self, read: Callable[[SqliteLedger], T]) -> T | None:
        """Call `read` on this master's database. Return None if that is missing or cannot be read."""
        try:
            if self._local is not None and not self._local.is_current():
                self._local.close()
                self._local = None
            self.gaps.pop("local", None)
            if self._local is None and not self._path.exists():
                return None
            self._local = self._local or SqliteLedger(self._path)
            return read(self._local)
        except LedgerError as error:
            self.gaps["local"] = str(error)
            if isinstance(error, CorruptError):
                with contextlib.suppress(OSError):
                    os.close(files.create(verify_request_path(self._path), os.O_WRONLY))
            if self._local is not None:
                self._local.close()
            self._local = None
            return None

    def shared(self, read: Callable[[PostgresLedger], T]) -> T | None:
        """Call `read` on PostgreSQL. Return None if that is not configured or cannot be reached."""
        if self._url is None or time.monotonic() < self._retry_at:
            return None
        try:
            self._shared = self._shared or PostgresLedger(self._url)
            found = read(self._shared)
        except LedgerError as error:
            self.gaps["shared"] = str(error)
            if self._shared is not None:
                self._shared.close()
            self._shared, self._retry_at = None, time.monotonic() + _RETRY_SECONDS
            return None
        self.gaps.pop("shared", None)
        return found

    def everywhere(self, read: Callable[[Database], T], jid: str | None = None) -> list[T]:
        # The sources are read in the order in which records move, so one on its way is seen twice rather than never.
        waiting = self._waiting(jid)
        # The first record of a kind stands, so `read` sees the database before what will be added to it.
        local = self.local(read)
        return [each for each in (_read_records(waiting, read), local, self.shared(read)) if each is not None]

    def _waiting(self, jid: str | None) -> list[Record]:
        """List the records that are in the journal and not yet in the database."""
        if self._journal is None:
            return []
        wanted = (jid or "").encode("utf-8", "replace")
        try:
            entries = self._journal.read(self.local(SqliteLedger.offsets) or {})
            records = list(readable(entry for _, _, entry in entries if wanted in entry[:300]))
        except OSError as error:
            self.gaps["journal"] = (
                f"The newest verdicts, which wait in the journal files, cannot be read: {error}. "
                "Check the disk and its permissions."
            )
            return []
        self.gaps.pop("journal", None)
        return [record for record in records if jid in (None, jid_of(record))]

    def job(self, jid: str) -> RecordedJob | None:
        job = RecordedJob(jid)
        if not any(self.everywhere(lambda database: database.read_job(job), jid)):
            return None
        rollouts.attach(job, self.job)
        return job

    def bodies(self, jid: str) -> dict[str, bytes]:
        def read(database: Database) -> dict[str, bytes]:
            # A return that is still in the journal reads as it will once it is stored.
            bodies = database.bodies(jid)
            return {key: secrets.redact_body(body) for key, body in bodies.items()} if database.transient else bodies

        found = self.everywhere(read, jid)
        return {minion: body for bodies in found for minion, body in bodies.items()}

    def probe_answers(self, subject: str, since: float) -> dict[str, ProbeAnswer]:
        found = self.everywhere(lambda database: database.probe_answers(subject, since))
        return {each.minion: each for each in sorted((e for some in found for e in some), key=lambda each: each.at)}

    def jobs_since(self, since: float) -> list[tuple[str, bool]]:
        """List each job since then, once for each source, and whether an audited rule may have changed it."""
        return [each for found in self.everywhere(lambda db: search.jobs_since(db, since)) for each in found]

    def list_jobs(self, wanted: Filter) -> list[Listed]:
        """List the newest jobs first, and up to `limit` for each status and source."""
        jobs: dict[str, Listed] = {}
        for found in self.everywhere(lambda database: search.list_jobs(database, wanted)):
            jobs.update((each.jid, each) for each in found)
        return sorted(jobs.values(), key=lambda job: job.started, reverse=True)

    def latest(
        self, minions: list[str], fun: str, args_keys: Collection[str], since: float, until: float = 1e18
    ) -> dict[str, list[Received]]:
        """List the last few verdicts that each minion got for this function and these arguments, dry runs aside."""
        found = [
            each
            for key in args_keys
            for each in self.everywhere(
                functools.partial(search.latest, minions=minions, fun=fun, args_key=key, since=since, until=until)
            )
        ]
        if self.shared(PostgresLedger.read_format) not in (None, FORMAT):  # Other masters' verdicts wait meanwhile.
            self.gaps["format"] = OLD_FORMAT
        return {minion: [each for source in found for each in source[minion]] for minion in minions}


def _read_records(records: list[Record], read: Callable[[Database], T]) -> T | None:
    if not records:
        return None
    with contextlib.closing(SqliteLedger(None)) as memory:
        memory.add_sound(records)
        return read(memory)
