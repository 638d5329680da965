"""The ledger that several masters share."""

import contextlib
import dataclasses
import os
import re
import socket
import threading
import urllib.parse
from collections.abc import Iterable, Iterator, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

from saltext.reconcile.ledger.database import Database, LedgerError
from saltext.reconcile.ledger.formats import FORMAT, check_format, migration
from saltext.reconcile.ledger.records import Done, RecordedJob
from saltext.reconcile.text import as_text, brief

OLD_FORMAT = (
    "The ledger in PostgreSQL has the format of an earlier release, which this one only reads. "
    "Once no master runs that release, run salt-run reconcile.upgrade."
)
_MIGRATION_LOCK = int.from_bytes(b"rcnl", "big")
# Each master has a mark of this name with its `keep_days`, which counts until it has been away this long.
_KEEP_DAYS, _ABSENT_SECONDS = "keep days of ", 7 * 86_400
# A row takes about this many bytes, with its share of the indexes.
_ROW_BYTES = {
    "jobs": "330 + coalesce(octet_length(info), 0)",
    "verdicts": "270 + coalesce(octet_length(extra), 0) + coalesce(octet_length(reason), 0)",
    "bodies": "160 + octet_length(body)",
    "hits": "180",
    "notes": "180 + coalesce(octet_length(body), 0)",
    "dictionaries": "220 + octet_length(body)",
}
_OTHER_ROW_BYTES = "150 + pg_column_size(t.*)"
# A server that vanishes without a word must not hold a caller for long. The URL can override each.
_DEFAULTS = {
    "connect_timeout": "3",
    "tcp_user_timeout": "10000",
    "keepalives_idle": "5",
    "keepalives_interval": "2",
    "keepalives_count": "3",
    "application_name": "saltext-reconcile",
}
_STATEMENT_SECONDS = 30
# Check-ins are stamped and read by the server's clock, so the masters' clocks need not agree.
_NOW = "extract(epoch FROM clock_timestamp())::float8"
# The URL may be malformed, so these patterns would sooner hide too much than show a password.
_IN_QUERY = re.compile(r"(?<=[?&;,\s])\w*pass\w*=(.*)", re.IGNORECASE | re.DOTALL)
_BEFORE_HOST = re.compile(r"(?<=://)[^:]*(:.*)@", re.DOTALL)
_WITHOUT_HOST = re.compile(r"(?<=://)[^:\[@]*(:(?!\d{1,5}(?:[/?,]|$)).*)", re.DOTALL)


class RefusedError(LedgerError):
    """The server works, and will never take these values."""


class CheckIn(NamedTuple):
    revision: str
    # It checked in this many seconds ago.
    age: float
    behind: bool


def _split(url: str) -> tuple[str, list[str]]:
    """Split the URL into what may be shown, and the parts that may be a password."""
    hidden = []
    if found := _IN_QUERY.search(url):
        hidden.append(found[1])
        url = url[: found.start() - 1]
    if found := _BEFORE_HOST.search(url) or _WITHOUT_HOST.search(url):
        hidden.append(found[1][1:])
        url = url[: found.start(1)] + url[found.end(1) :]
    return url.partition("?")[0], hidden


def without_password(url: str) -> str:
    """Give the URL as it may be shown."""
    return _split(url)[0]


def _hide_password(message: str, url: str) -> str:
    """A driver that misreads the URL quotes the password, or a piece of it, as a host, a port or a name."""
    whole = [spelling for each in _split(url)[1] for spelling in (each, urllib.parse.unquote(each))]
    pieces = {piece for each in whole for piece in (each, *re.split(r"[@/:?#,&=\s]", each)) if piece}
    pieces |= {urllib.parse.unquote(piece) for piece in pieces}
    for piece in sorted(pieces, key=len, reverse=True):
        # It is hidden only where it is quoted, since blanking a word of the driver's own prose would give it away.
        message = re.sub(rf"""(?<=["'@/:?#,&=]){re.escape(piece)}(?!\w)""", "***", message)
    return message


class PostgresLedger(Database):
    product = "postgres"
    dialect = MappingProxyType(
        {"blob": "BYTEA", "serial": "BIGSERIAL", "clustered": "", "empty": "TRUNCATE"}
        | {"snapshot": "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"}
    )

    def __init__(self, url: str, patience: float = _STATEMENT_SECONDS + 5) -> None:
        """Connects, and creates the tables if there are none. No call waits longer than `patience` for the server."""
        self._url, self._patience = url, patience
        try:
            import psycopg
        except ImportError:
            raise LedgerError(
                "The PostgreSQL driver is missing. Install the postgres extra: salt-pip install 'psycopg[binary]'."
            ) from None
        self._driver_errors = (psycopg.Error, UnicodeError)
        self._refusals = (psycopg.DataError, psycopg.errors.ProgramLimitExceeded)
        with self._errors():
            settings: dict[str, Any] = {
                **_DEFAULTS,
                **psycopg.conninfo.conninfo_to_dict(url),
                "client_encoding": "utf8",
            }
            self._db = psycopg.connect(**settings, autocommit=True)
        try:
            # The second frees the rows that a frozen master holds, which the others may be waiting for.
            for setting in ("statement_timeout", "idle_in_transaction_session_timeout"):
                self.run(f"SET {setting} = '{_STATEMENT_SECONDS}s'")
            if not self.read_format():
                self.upgrade()
        except LedgerError:
            self.close()
            raise

    def has_table(self, name: str) -> bool:
        # to_regclass is not used, since its cache can miss a table that another master has just made.
        return bool(self.run("SELECT 1 FROM pg_tables WHERE tablename = ? AND schemaname = current_schema()", [name]))

    def read_format(self) -> int:
        found = self.run("SELECT version FROM reconcile_format")[0][0] if self.has_table("reconcile_format") else 0
        self.format = check_format(found, without_password(self._url))
        return self.format

    def upgrade(self) -> None:
        """Make the tables, or bring them to this release's format, in one transaction."""
        with self.transaction():
            self.run("SET LOCAL statement_timeout = 0")
            self.lock(_MIGRATION_LOCK)
            if self.read_format() == FORMAT:
                return
            for sql in migration(self.format, self.dialect):
                self.run(sql)
            self.run(
                "CREATE TABLE IF NOT EXISTS reconcile_masters (master TEXT PRIMARY KEY, revision TEXT NOT NULL, "
                "seen DOUBLE PRECISION NOT NULL, behind BOOLEAN NOT NULL)"
            )
            self.run("CREATE TABLE IF NOT EXISTS reconcile_format (version INTEGER NOT NULL)")
            self.run("DELETE FROM reconcile_format")
            self.run("INSERT INTO reconcile_format VALUES (?)", [FORMAT])
            if self.format:
                self._copy_grants()
        self.format = FORMAT

    def _copy_grants(self) -> None:
        """Masters may have roles of their own, which need the same rights on the new tables as on the old."""
        for role, right in self.run(
            "SELECT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END, privilege_type "
            "FROM pg_class, aclexplode(coalesce(relacl, acldefault('r', relowner))) "
            "WHERE oid = 'reconcile_jobs'::regclass"
        ):
            with self._talking():
                self._db.execute(f"GRANT {right} ON reconcile_dictionaries, reconcile_marks TO {role}")

    def lock(self, number: int) -> None:
        self.run("SELECT pg_advisory_xact_lock(?)", [number])

    def lock_jobs(self, jids: Iterable[str]) -> None:
        lock = 'SELECT 1 FROM reconcile_jobs WHERE jid IN ({}) ORDER BY jid COLLATE "C" FOR UPDATE'
        self.among(lock, sorted(jids))

    def now(self) -> float:
        return float(self.run(f"SELECT {_NOW}")[0][0])

    def days_to_keep(self, master: str, days: float) -> float:
        now = self.now()
        self.set_mark(f"{_KEEP_DAYS}{master}", [days, now])
        wishes = {name: value for name, value in self.marks().items() if name.startswith(_KEEP_DAYS)}
        gone = {name for name, (_, at) in wishes.items() if at < now - _ABSENT_SECONDS}
        self.among("DELETE FROM reconcile_marks WHERE name IN ({})", gone)
        return float(max(wishes[name][0] for name in wishes.keys() - gone))

    def _tables(self) -> list[tuple[str, int]]:
        """List the ledger's tables, the history's too, each with the size of its files."""
        return self.run(
            "SELECT tablename, pg_total_relation_size(tablename::text::regclass) FROM pg_tables "
            "WHERE schemaname = current_schema() AND tablename ~ '^reconcile_[a-z_]+$'"
        )

    def allocated_bytes(self) -> int:
        return sum(size for _, size in self._tables())

    def is_larger_than(self, limit: int) -> bool:
        return self.allocated_bytes() > limit and self.used_bytes() > limit  # The first is quick to ask.

    def used_bytes(self) -> int:
        """PostgreSQL's files do not shrink, so this is reckoned from the rows."""
        sizes = {name: _ROW_BYTES.get(name.removeprefix("reconcile_"), _OTHER_ROW_BYTES) for name, _ in self._tables()}
        return sum(int(self.run(f"SELECT coalesce(sum({sql}), 0) FROM {name} t")[0][0]) for name, sql in sizes.items())

    @contextlib.contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except self._driver_errors as error:
            cause = _hide_password(str(error), self._url).strip().partition("\n")[0]
            raise (RefusedError if isinstance(error, self._refusals) else LedgerError)(
                f"PostgreSQL at {brief(without_password(self._url), 150)} cannot be used: {brief(cause).rstrip('.')}. "
                "Check the server and the ledger option."
            ) from None

    @contextlib.contextmanager
    def _talking(self) -> Iterator[None]:
        """A frozen server's kernel still answers keepalives, so only hanging up ends the wait for it."""
        with self._errors(), socket.socket(fileno=os.dup(self._db.fileno())) as line:
            timer = threading.Timer(self._patience, _hang_up, [line])
            timer.daemon = True
            timer.start()
            try:
                yield
            finally:
                timer.cancel()

    def run(self, sql: str, values: Sequence[object] = ()) -> list[Any]:
        with self._talking():
            cursor = self._db.execute(_marks(sql), _storable(values))
            return cursor.fetchall() if cursor.description else []

    def run_many(self, sql: str, rows: Sequence[Sequence[object]]) -> None:
        if rows:
            with self._talking(), self._db.cursor() as cursor:
                cursor.executemany(_marks(sql), map(_storable, rows))

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        # A stricter default would hide what another master committed while this one waited for a lock.
        self.run("BEGIN ISOLATION LEVEL READ COMMITTED")
        try:
            yield
        except BaseException:
            with contextlib.suppress(LedgerError):
                self.run("ROLLBACK")
            raise
        self.run("COMMIT")

    def close(self) -> None:
        self._db.close()

    def claim(self, done: Done) -> bool:
        """Record that a job has settled. Only the first caller with this version of it gets True."""
        return bool(
            self.run(
                "INSERT INTO reconcile_jobs (jid, fun, started, status, version) VALUES (?, ?, ?, ?, ?) "
                "ON CONFLICT (jid) DO UPDATE SET status = excluded.status, version = excluded.version "
                "WHERE reconcile_jobs.version < excluded.version RETURNING jid",
                done,
            )
        )

    def read_job(self, job: RecordedJob) -> bool:
        """Two masters may each have a verdict on one minion. The one here is the same for both, so it stands."""
        shared = dataclasses.replace(job, rows={})
        found = super().read_job(shared)
        job.fun, job.started, job.info, job.version = shared.fun, shared.started, shared.info, shared.version
        job.args_key = shared.args_key
        for row in job.rows.values():
            shared.add(row)
        job.rows = shared.rows
        return found

    def check_in(self, master: str, revision: str, *, behind: bool) -> None:
        """`behind` says that the master has a backlog of records."""
        self.run(
            f"INSERT INTO reconcile_masters VALUES (?, ?, {_NOW}, ?) ON CONFLICT (master) "
            "DO UPDATE SET revision = excluded.revision, seen = excluded.seen, behind = excluded.behind",
            [master, revision, behind],
        )

    def masters(self, seconds: float) -> dict[str, CheckIn]:
        """List the masters that have checked in within that many seconds."""
        rows = self.run(
            f"SELECT master, revision, {_NOW} - seen, behind FROM reconcile_masters "
            f"WHERE seen >= {_NOW} - ? ORDER BY master",
            [seconds],
        )
        return {master: CheckIn(*values) for master, *values in rows}


def _hang_up(line: socket.socket) -> None:
    with contextlib.suppress(OSError):
        line.shutdown(socket.SHUT_RDWR)


def _marks(sql: str) -> str:
    return sql.replace("%", "%%").replace("?", "%s")


def _storable(values: Sequence[object]) -> list[object]:
    # PostgreSQL's text cannot hold NUL, or half of a surrogate pair.
    return [as_text(value).replace("\0", "\ufffd") if isinstance(value, str) else value for value in values]
