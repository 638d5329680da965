"""Makes ledgers of format 1, which the engine only ever inherits."""

import contextlib
import sqlite3
from pathlib import Path

from saltext.reconcile.ledger.compaction.dictionaries import Dictionaries
from saltext.reconcile.ledger.database import Database
from saltext.reconcile.ledger.formats import migration
from saltext.reconcile.ledger.postgres import PostgresLedger
from saltext.reconcile.ledger.records import deflate

_DUMP = Path(__file__).parent.parent / "tests/unit/ledger-format-1.sql"


class _Format1Values(Dictionaries):
    def compact(self, value: bytes, fun: str, minion: str, at: float, *, body: bool) -> bytes:
        return deflate(value) if body else value


def write_in_its_format(ledger: Database) -> None:
    """Have `apply` store values as release 0.1.0 did, if the ledger has its format."""
    ledger.dictionaries = (_Format1Values if ledger.format == 1 else Dictionaries)(ledger)


def sqlite_of_format_1(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.executescript(_DUMP.read_text())
        for (table,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
            db.execute(f"DELETE FROM {table}")
    return path


def postgres_of_format_1(url: str) -> str:
    import psycopg

    with psycopg.connect(url) as db:
        for sql in migration(0, PostgresLedger.dialect, 1):
            db.execute(sql)
        db.execute("CREATE TABLE reconcile_masters (master TEXT PRIMARY KEY, revision TEXT, seen FLOAT8, behind BOOL)")
        db.execute("CREATE TABLE reconcile_format AS SELECT 1 AS version")
    return url
