"""Makes empty ledgers of format 1, which the engine only ever inherits."""

import contextlib
import sqlite3
from pathlib import Path

from saltext.reconcile.ledger.formats import migration

_DUMP = Path(__file__).parent.parent / "tests/unit/ledger-format-1.sql"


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
        for sql in migration(0, 1, blob="BYTEA", clustered=""):
            db.execute(sql)
        db.execute("CREATE TABLE reconcile_masters (master TEXT PRIMARY KEY, revision TEXT, seen FLOAT8, behind BOOL)")
        db.execute("CREATE TABLE reconcile_format AS SELECT 1 AS version")
    return url
