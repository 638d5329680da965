"""`migrate`: copies an SQLite ledger into PostgreSQL. Each job is copied whole, and a second run does no harm."""

import contextlib
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from saltext.reconcile.ledger.database import Database, LedgerError
from saltext.reconcile.ledger.postgres import PostgresLedger, without_password
from saltext.reconcile.ledger.records import Record, VerdictRecord
from saltext.reconcile.ledger.sqlite import SqliteLedger
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.model.answers import Migration
from saltext.reconcile.model.errors import CommandError
from saltext.reconcile.text import brief

_PAGE_JOBS = 200
_BATCH_RECORDS, _BATCH_BYTES = 5000, 16 << 20
_LINE_SECONDS = 5
_AGAIN = "Run it again to go on from there."


def migrate(config: MasterConfig, source: object) -> Migration:
    """Copy the jobs of `source`, or of this master's own file, that PostgreSQL lacks in whole or in part."""
    url = config.options.postgres
    if url is None:
        raise CommandError(
            "engines:reconcile:ledger: there is no PostgreSQL ledger to copy into. "
            "Set it to postgresql://USER@HOST/DATABASE, and restart the master."
        )
    path = _read_source(config, source)
    progress = _Progress()
    try:
        with contextlib.closing(SqliteLedger(path)) as old, contextlib.closing(PostgresLedger(url)) as new:
            new.upgrade()
            since = time.time() - config.options.keep_days * 86_400
            expired = old.run("SELECT count(*) FROM reconcile_jobs WHERE started < ?", [since])[0][0]
            jobs = old.run("SELECT jid FROM reconcile_jobs WHERE started >= ? ORDER BY started DESC", [since])
            progress.total = len(jobs)
            for start in range(0, len(jobs), _PAGE_JOBS):
                _copy(old, new, [jid for (jid,) in jobs[start : start + _PAGE_JOBS]], progress)
    except LedgerError as error:
        raise CommandError(f"{error} {progress}. {_AGAIN}" if progress.total else str(error), 1) from None
    finally:
        progress.show(last=True)
    notes = []
    if progress.present:
        notes.append(f"{progress.present} jobs were in {without_password(url)} already.")
    if expired:
        notes.append(f"{expired} jobs are older than keep_days, and were left out.")
    return Migration({"jobs": progress.jobs, "verdicts": progress.verdicts}, notes)


def _read_source(config: MasterConfig, source: object) -> Path:
    if source is not None and (not isinstance(source, str) or "://" in source):
        raise CommandError("source: expected the path of an SQLite ledger. The config names the PostgreSQL ledger.")
    path = config.ledger_path if source is None else Path(source).absolute()
    try:
        if path.is_file():
            return path
        cause = "there is no such file"
    except OSError as error:
        cause = str(error.strerror).lower()
    raise CommandError(f"source: {brief(path)} cannot be read: {cause}. Give the path of an SQLite ledger.")


class _Progress:
    def __init__(self) -> None:
        self.total = self.jobs = self.verdicts = self.present = 0
        self._next_line = 0.0

    def __str__(self) -> str:
        return f"{self.jobs + self.present} of {self.total} jobs are in PostgreSQL, {self.verdicts} verdicts copied"

    def show(self, *, last: bool = False) -> None:
        if not self.total or sys.stderr is None:
            return
        if sys.stderr.isatty():
            print(f"\r\x1b[K{self}", end="\n" if last else "", file=sys.stderr, flush=True)
        elif last or time.monotonic() >= self._next_line:
            print(self, file=sys.stderr, flush=True)
            self._next_line = time.monotonic() + _LINE_SECONDS


def _copy(old: Database, new: Database, jids: list[str], progress: _Progress) -> None:
    lacking = {key[0] for key in _keys(old, jids) - _keys(new, jids)}
    progress.present += len(jids) - len(lacking)
    for jobs, records in _batches(old, [jid for jid in jids if jid in lacking]):
        with new.transaction():
            new.apply(records)
        progress.jobs += jobs
        progress.verdicts += sum(isinstance(record, VerdictRecord) for record in records)
        progress.show()


def _keys(database: Database, jids: list[str]) -> set[tuple[object, ...]]:
    """List a key for each record of these jobs, with the jid first. Other masters add records, so counts mislead."""
    among = f"jid IN ({', '.join('?' * len(jids))})"
    queries = (
        f"SELECT jid FROM reconcile_jobs WHERE {among} AND info IS NOT NULL",
        f"SELECT jid, version FROM reconcile_jobs WHERE {among} AND status IS NOT NULL",
        f"SELECT jid, minion, phase FROM reconcile_verdicts WHERE {among}",
        f"SELECT jid, kind, key FROM reconcile_notes WHERE {among}",
    )
    return {tuple(row) for sql in queries for row in database.run(sql, jids)}


def _batches(old: Database, jids: list[str]) -> Iterator[tuple[int, list[Record]]]:
    jobs, size = 0, 0
    records: list[Record] = []
    for jid in jids:
        job = list(old.export(jid))
        jobs, records = jobs + 1, records + job
        size += sum(len(record.body or b"") for record in job if isinstance(record, VerdictRecord))
        if len(records) >= _BATCH_RECORDS or size >= _BATCH_BYTES or jid == jids[-1]:
            yield jobs, records
            jobs, size, records = 0, 0, []
