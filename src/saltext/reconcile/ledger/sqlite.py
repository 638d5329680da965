"""The ledger on this master's disk. The engine's threads write it, and so do `ack` and a salt-ssh with no master."""

import contextlib
import itertools
import os
import re
import sqlite3
import time
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import Any

from saltext.reconcile import files
from saltext.reconcile.ledger import owner, secrets
from saltext.reconcile.ledger.database import Database, LedgerError
from saltext.reconcile.ledger.formats import FORMAT, check_format, migration
from saltext.reconcile.ledger.journal import Journal, Waiting
from saltext.reconcile.ledger.records import (
    RETURNED,
    Done,
    ProbeAnswer,
    Record,
    VerdictRecord,
    decode,
    deflate,
    encode,
    jid_of,
    time_of,
)

_APPLICATION_ID = int.from_bytes(b"rcnl", "big")
_LOCK_SECONDS = 2
_BATCH_RECORDS, _BATCH_BYTES = 5000, 16 << 20
# If the engine is killed, up to this many `done` events are fired a second time.
_JOBS_PER_FLUSH = 20
# A record raises one of these if its fields do not fit the tables.
_UNFIT = (
    sqlite3.IntegrityError,
    sqlite3.InterfaceError,
    sqlite3.ProgrammingError,
    ValueError,
    TypeError,
    OverflowError,
    AttributeError,
    zlib.error,
)
# Any other statement outside a transaction may commit, and so takes its turn.
_READS = re.compile(r"BEGIN$|SELECT|WITH RECURSIVE|PRAGMA (?!wal_checkpoint)[^=]*$").match
_DAMAGE = ("Could not decode to UTF-8", "unsupported file format")
# These tables are this master's own, and are never sent to PostgreSQL.
_LOCAL_TABLES = [
    "CREATE TABLE IF NOT EXISTS cursors (segment TEXT PRIMARY KEY, position INTEGER NOT NULL)",
    "CREATE TABLE IF NOT EXISTS open_jobs (jid TEXT PRIMARY KEY, touched INTEGER NOT NULL) WITHOUT ROWID",
    "CREATE TABLE IF NOT EXISTS outbox (id INTEGER PRIMARY KEY, record BLOB NOT NULL)",
    """CREATE TABLE IF NOT EXISTS tallies (
        kind TEXT NOT NULL, label TEXT NOT NULL, count INTEGER NOT NULL, last REAL NOT NULL,
        PRIMARY KEY (kind, label))""",
]


class CorruptError(LedgerError):
    pass


class SqliteLedger(Database):
    product = "sqlite"
    dialect = MappingProxyType(
        {"blob": "BLOB", "serial": "INTEGER", "clustered": "WITHOUT ROWID", "empty": "DELETE FROM", "snapshot": "BEGIN"}
    )
    then = "CROSS JOIN"

    def __init__(self, path: Path | None, *, write: bool = False, ships: bool = False) -> None:
        """With no `path` it lives in memory. If it `ships`, each record is also kept for PostgreSQL."""
        self.path, self._ships, self.transient = path, ships, path is None
        # The next `flush` records that these jobs have settled.
        self.settled: list[Done] = []
        self._closed: list[tuple[str, int]] = []
        self._real_path = path.resolve() if path and write else None
        with self._errors():
            if path is not None and write and not path.exists():
                os.close(files.create(path, os.O_WRONLY))
            self._inode = path.stat().st_ino if path else 0
            # It is opened read-only at first, so that a ledger that is refused stays untouched.
            self._connect("ro")
            try:
                self.format = self._check_format()
                if write or path is None:
                    self._prepare()
                elif not self.format:
                    raise LedgerError(f"The engine has not set up the ledger {path} yet. Start the master.")
            except BaseException:
                self.close()
                raise
            self._companions = {each: _inode(each) for each in companions(path)} if path and write else {}

    @classmethod
    def existing(cls, path: Path, ships: bool) -> "SqliteLedger | None":
        """Open the ledger for writing. Return None while it is missing, faulty or old, which `LedgerWriter` mends."""
        try:
            with contextlib.closing(cls(path)) as found:
                owner.claim(path)
                return cls(path, write=True, ships=ships) if found.format == FORMAT else None
        except LedgerError:
            return None

    def _connect(self, mode: str) -> None:
        uri = f"{self.path.as_uri()}?mode={mode}" if self.path else ":memory:"
        self._db = sqlite3.connect(uri, uri=True, timeout=_LOCK_SECONDS, isolation_level=None)
        self._db.execute("PRAGMA case_sensitive_like = ON")

    def _check_format(self) -> int:
        if (
            self.run("SELECT 1 FROM sqlite_master LIMIT 1")
            and self.run("PRAGMA application_id")[0][0] != _APPLICATION_ID
        ):
            raise LedgerError(f"{self.path} is another program's database. It is left untouched. Set another ledger.")
        return check_format(self.run("PRAGMA user_version")[0][0], str(self.path))

    def _prepare(self) -> None:
        if self.path:
            self._db.close()
            for each in (self.path, *companions(self.path)):  # It may have been made by hand, or from a backup.
                with contextlib.suppress(OSError):
                    each.chmod(0o600)
            self._connect("rw")
            if not self.format:  # Only a new file can take this, which lets it shrink.
                self.run("PRAGMA auto_vacuum = INCREMENTAL")
            for pragma in (
                "journal_mode = WAL",
                "synchronous = NORMAL",
                "journal_size_limit = 67108864",
                "cache_size = -16000",
            ):
                self.run(f"PRAGMA {pragma}")
        if not self.format:
            self.upgrade()

    def upgrade(self) -> None:
        """Change the tables and build the indexes, in one transaction. Readers go on meanwhile."""
        with self.transaction():
            found = self._check_format()
            for sql in (*migration(found, self.dialect), *_LOCAL_TABLES):
                if not (self.transient and " INDEX " in sql):  # It holds a few records for one query.
                    self.run(sql)
            self.run(f"PRAGMA application_id = {_APPLICATION_ID}")
            self.run(f"PRAGMA user_version = {FORMAT}")
        self.format = FORMAT

    @contextlib.contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.OperationalError, OSError) as error:
            if str(error).startswith(_DAMAGE):
                raise CorruptError(f"The ledger {self.path} is corrupt: {str(error)[:100]!r}.") from error
            raise LedgerError(
                f"The ledger {self.path} cannot be used: {error}. Check its lock, its permissions and the disk."
            ) from error
        except sqlite3.DatabaseError as error:
            if type(error) is not sqlite3.DatabaseError:
                raise
            raise CorruptError(f"The ledger {self.path} is corrupt: {error}.") from error

    def run(self, sql: str, values: Sequence[object] = ()) -> list[Any]:
        try:
            if self._db.in_transaction or _READS(sql):
                return self._db.execute(sql, values).fetchall()
            with self._turn():
                return self._db.execute(sql, values).fetchall()
        except sqlite3.Error:
            with self._errors():  # Entering it costs as much as a small query, so it is not entered before.
                raise

    def run_many(self, sql: str, rows: Sequence[Sequence[object]]) -> None:
        if rows:
            with self._errors() if self._db.in_transaction else self.transaction():
                self._db.executemany(sql, rows)

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        with self._turn(), self._db:
            self._db.execute("BEGIN IMMEDIATE")
            yield

    @contextlib.contextmanager
    def _turn(self) -> Iterator[None]:
        with (
            self._errors(),
            owner.turn(self._real_path, _LOCK_SECONDS) if self._real_path else contextlib.nullcontext(),
        ):
            yield

    def has_table(self, name: str) -> bool:
        return bool(self.run("SELECT 1 FROM sqlite_master WHERE name = ?", [name]))

    def lock(self, number: int) -> None:
        """A transaction locks the whole file."""

    def lock_jobs(self, jids: Iterable[str]) -> None:
        """A transaction locks the whole file."""

    def used_bytes(self) -> int:
        size, pages, free = (self.run(f"PRAGMA {name}")[0][0] for name in ("page_size", "page_count", "freelist_count"))
        return int(size * (pages - free))

    def file_bytes(self) -> int:
        """The file's size once SQLite has moved the pages of the write-ahead log into it."""
        return int(self.run("PRAGMA page_count")[0][0] * self.run("PRAGMA page_size")[0][0])

    def shrink(self, limit: int) -> bool:
        """A file that was made in format 1 cannot."""
        pages = self.run("PRAGMA page_count")[0][0]
        if pages * self.run("PRAGMA page_size")[0][0] <= limit:
            return False
        with self._turn():
            self._db.executescript("PRAGMA incremental_vacuum(2000)")
        return bool(self.run("PRAGMA page_count")[0][0] < pages)

    def close(self) -> None:
        self._db.close()

    def is_current(self) -> bool:
        """Tell whether the open file is still the one at the ledger's path, and still of the same format."""
        try:
            return not self._moved() and self.run("PRAGMA user_version")[0][0] == self.format
        except LedgerError:
            return False

    def _moved(self) -> bool:
        return self.path is not None and _inode(self.path) != self._inode

    def retire(self) -> None:
        """Close the ledger. If its file was moved or replaced, remove its write-ahead log, which would ruin another."""
        if self._moved():
            with contextlib.suppress(LedgerError):
                self.run("PRAGMA wal_checkpoint")
            for companion, inode in self._companions.items():
                if _inode(companion) == inode:
                    companion.unlink(missing_ok=True)
        self.close()

    def try_writing(self) -> None:
        """Raises LedgerError unless a write goes through."""
        self.run(f"PRAGMA application_id = {_APPLICATION_ID}")

    def verify(self) -> None:
        """Read every page. Raises CorruptError if one is damaged."""
        if (found := self.run("PRAGMA quick_check(1)")[0][0]) != "ok":
            raise CorruptError(f"The ledger {self.path} is corrupt: {' '.join(found.split())}.")

    def offsets(self) -> dict[str, int]:
        """Say how far each segment of the journal has been moved in."""
        return dict(self.run("SELECT segment, position FROM cursors"))

    def drain(self, journal: Journal) -> tuple[int, int]:
        """Move the journal in, each record exactly once. Returns how many were moved and how many unreadable."""
        sizes, known = journal.sizes(), self.offsets()
        moved = unreadable = 0
        more = any(size > known.get(name, 0) for name, size in sizes.items())
        while more:
            batch = _next_batch(journal, known)
            # Redacting can take seconds, so it is done before the file is locked.
            found = [
                (each, exact, secrets.without_secrets(exact)) for each in batch for exact in readable([each.entry])
            ]
            with self.transaction():
                added = self.add_sound([record for _, _, record in found])
                ends = {each.segment: each.end for each in batch}
                self.run_many("INSERT OR REPLACE INTO cursors VALUES (?, ?)", list(ends.items()))
            for each in found:
                secrets.erase(journal, *each)
            known |= ends
            moved += added
            unreadable += len(batch) - added
            more = len(batch) == _BATCH_RECORDS or sum(len(each.entry) for each in batch) >= _BATCH_BYTES
        unreadable += journal.remove_spent(sizes, known)
        if gone := known.keys() - sizes.keys():
            self.run_many("DELETE FROM cursors WHERE segment = ?", [(name,) for name in gone - journal.sizes().keys()])
        return moved, unreadable

    def add_sound(self, records: Sequence[Record]) -> int:
        """Add the records that the tables take, and return how many. One that they refuse must not block the rest."""
        try:
            self.run("SAVEPOINT batch")
            self.add(records)
        except _UNFIT:
            self.run("ROLLBACK TO batch")
            half = len(records) // 2
            added = self.add_sound(records[:half]) + self.add_sound(records[half:]) if half else 0
        else:
            added = len(records)
        self.run("RELEASE batch")
        return added

    def add(self, records: Sequence[Record]) -> None:
        """Apply records, count them, and reopen their jobs. Call it within a transaction."""
        news = self.apply(records)
        if self.transient:
            return
        if self._ships:
            self.run_many("INSERT INTO outbox (record) VALUES (?)", [(encode(_small(record)),) for record in records])
        self.reopen({jid_of(record) for record in records if not isinstance(record, (Done, ProbeAnswer))})
        self._tally(news)

    def reopen(self, jids: Iterable[str]) -> None:
        """Have the job tracker look at these jobs again."""
        self.run_many(
            "INSERT INTO open_jobs VALUES (?, 1) ON CONFLICT (jid) DO UPDATE SET touched = touched + 1",
            [(jid,) for jid in jids],
        )

    def _tally(self, verdicts: list[VerdictRecord]) -> None:
        times: dict[tuple[str, str], list[float]] = defaultdict(list)
        for row, _, rules, _ in verdicts:
            times["status", row.status].append(row.at)
            if row.phase >= RETURNED:
                times["return", ""].append(row.at)
            for rule in rules:
                times["rule", rule].append(row.at)
        self.count(times)

    def count(self, times: Mapping[tuple[str, str], Sequence[float]]) -> None:
        """Add these hits to the tally of each kind and label."""
        self.run_many(
            "INSERT INTO tallies VALUES (?, ?, ?, ?) ON CONFLICT (kind, label) "
            "DO UPDATE SET count = count + excluded.count, last = max(last, excluded.last)",
            [(*key, len(each), max(each)) for key, each in times.items()],
        )

    def tallies(self, kind: str) -> dict[str, tuple[int, float]]:
        """Give the count and the latest time for each `status` or `rule`, or for every `return`."""
        rows = self.run("SELECT label, count, last FROM tallies WHERE kind = ?", [kind])
        return {label: (count, last) for label, count, last in rows}

    def open_jobs(self) -> dict[str, int]:
        """List the jobs that may have changed, each with a number that grows with every change."""
        return dict(self.run("SELECT jid, touched FROM open_jobs"))

    def size(self, jid: str) -> tuple[int, int]:
        """Count a job's verdicts and notes."""
        verdicts, notes = (
            self.run(f"SELECT count(*) FROM reconcile_{table} WHERE jid = ?", [jid])[0][0]
            for table in ("verdicts", "notes")
        )
        return verdicts, notes

    def close_job(self, jid: str, touched: int) -> None:
        """Take a job off the open list at the next `flush`, unless it has changed again."""
        self._closed.append((jid, touched))
        if len(self._closed) >= _JOBS_PER_FLUSH:
            self.flush()

    def flush(self) -> None:
        """A commit costs more than all else that a small job needs, so several jobs share one."""
        if self.settled or self._closed:
            with self.transaction():
                self.add(self.settled)
                self.run_many("DELETE FROM open_jobs WHERE jid = ? AND touched = ?", self._closed)
            self.settled.clear()
            self._closed.clear()

    def outbox(self) -> tuple[int, list[Record]]:
        """Give the next records for PostgreSQL, and the id to pass to `shipped`."""
        last = size = 0
        entries: list[bytes] = []
        with self._errors(), contextlib.closing(self._db.execute("SELECT * FROM outbox ORDER BY id")) as rows:
            while size < _BATCH_BYTES and len(entries) < _BATCH_RECORDS and (row := rows.fetchone()):
                last, size = row[0], size + len(row[1])
                entries.append(row[1])
        return last, list(readable(entries))

    def shipped(self, last: int, records: Iterable[Record]) -> None:
        """The jobs are reopened, because when masters send records at once, only the last to do so sees them all."""
        with self.transaction():
            self.run("DELETE FROM outbox WHERE id <= ?", [last])
            self.reopen({record.row.jid for record in records if isinstance(record, VerdictRecord)})

    def prune_outbox(self, before: float) -> bool:
        last = 0
        with self._errors(), contextlib.closing(self._db.execute("SELECT * FROM outbox ORDER BY id")) as rows:
            for number, entry in itertools.islice(rows, _BATCH_RECORDS):
                if any(time_of(record) >= before for record in readable([entry])):
                    break
                last = number
        if last:
            self.shipped(last, ())
        return bool(last)

    def unshipped(self) -> int:
        return int(
            self.run("SELECT coalesce((SELECT max(id) FROM outbox) - (SELECT min(id) FROM outbox) + 1, 0)")[0][0]
        )


def _next_batch(journal: Journal, offsets: Mapping[str, int]) -> list[Waiting]:
    batch, size = [], 0
    for each in itertools.islice(journal.read(offsets), _BATCH_RECORDS):
        batch.append(each)
        if (size := size + len(each.entry)) >= _BATCH_BYTES:
            break
    return batch


def readable(entries: Iterable[bytes]) -> Iterator[Record]:
    for entry in entries:
        try:
            yield decode(entry)
        except (ValueError, TypeError, LookupError):
            continue


def _small(record: Record) -> Record:
    """The outbox keeps growing for as long as PostgreSQL is away."""
    return record._replace(body=deflate(record.body)) if isinstance(record, VerdictRecord) and record.body else record


def _inode(path: Path) -> int | None:
    try:
        return path.stat().st_ino
    except OSError:
        return None


def companions(path: Path) -> list[Path]:
    """Name the write-ahead log of the ledger at `path`, and its index."""
    return [path.with_name(path.name + suffix) for suffix in ("-wal", "-shm")]


def verify_request_path(path: Path) -> Path:
    """Name the file by which a reader that met damage asks the engine to verify the ledger."""
    return path.with_name(f"{path.name}.suspect")


def set_aside(path: Path) -> Path:
    """Rename a corrupt ledger, with its write-ahead log, and return its new name."""
    aside = path.with_name(f"{path.name}.corrupt-{time.strftime('%Y%m%dT%H%M%S')}-{os.urandom(2).hex()}")
    for old, new in zip([*companions(path), path], [*companions(aside), aside], strict=True):
        with contextlib.suppress(FileNotFoundError):
            old.rename(new)
    return aside
