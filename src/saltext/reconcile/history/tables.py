"""The derived tables. They stand beside a ledger of any format, and all but the acks can be rebuilt from its verdicts.

A trigger queues each new verdict on a state job, so it does not matter which master or which release stored it.
"""

import contextlib
from collections.abc import Iterator, Sequence

from saltext.reconcile.ledger.database import Database
from saltext.reconcile.ledger.records import RELAYED

HIGHSTATE = "highstate"
_LOCK = int.from_bytes(b"rcnh", "big")
_TIME = "DOUBLE PRECISION NOT NULL"

_TABLES = {
    "queue": f"(id {{serial}} PRIMARY KEY, jid TEXT, minion TEXT, phase SMALLINT, at {_TIME})",
    "latest": f"(scope TEXT, minion TEXT, jid TEXT, at {_TIME}, body {{blob}}, "
    "PRIMARY KEY (scope, minion)) {clustered}",
    "hosts": f"(minion TEXT PRIMARY KEY, at {_TIME}, body {{blob}})",
    "minions": f"(source TEXT, minion TEXT, since {_TIME}, seen {_TIME}, PRIMARY KEY (source, minion)) {{clustered}}",
    "problems": "(id TEXT PRIMARY KEY, kind TEXT NOT NULL, fixed DOUBLE PRECISION, body {blob})",
    "members": "(problem TEXT, minion TEXT, open SMALLINT NOT NULL, PRIMARY KEY (problem, minion)) {clustered}",
    "acks": f"(problem TEXT PRIMARY KEY, until {_TIME}, body {{blob}})",
    "shapes": "(shape BIGINT, place INTEGER, sls TEXT, id TEXT, status TEXT, PRIMARY KEY (shape, place)) {clustered}",
    "runs": f"(at {_TIME}, minion TEXT, jid TEXT, phase SMALLINT, shape BIGINT, "
    "PRIMARY KEY (at, minion)) {clustered}",
    "days": "(day INTEGER, status TEXT, runs BIGINT NOT NULL, PRIMARY KEY (day, status))",
    "events": f"(id {{serial}} PRIMARY KEY, at {_TIME}, tag TEXT NOT NULL, body {{blob}})",
    # This is made last, so a reader that finds it finds them all.
    "marks": f"(name TEXT PRIMARY KEY, at {_TIME})",
}
_INDEXES = {
    "queue_at": "queue (at)",
    "problems_fixed": "problems (fixed)",
    "runs_minion": "runs (minion, at)",
    "runs_shape": "runs (shape, at)",
}
_WANTED = (
    f"NEW.phase = {RELAYED} OR (NEW.status NOT IN ('running', 'busy', 'offline') "
    "AND EXISTS (SELECT 1 FROM reconcile_jobs WHERE jid = NEW.jid AND ',' || fun LIKE '%,state.%'))"
)
_QUEUE = "INSERT INTO reconcile_history_queue (jid, minion, phase, at) VALUES (NEW.jid, NEW.minion, NEW.phase, NEW.at);"
_SQLITE_TRIGGERS = [
    sql
    for name, change in (("added", "INSERT"), ("replaced", "UPDATE OF at"))
    for sql in (
        f"DROP TRIGGER IF EXISTS reconcile_history_{name}",
        f"CREATE TRIGGER reconcile_history_{name} AFTER {change} ON reconcile_verdicts "
        f"WHEN {_WANTED} BEGIN {_QUEUE} END",
    )
]
# The function runs as its owner, so that a master with another role needs no rights on the queue.
_POSTGRES_FUNCTION = (
    "CREATE OR REPLACE FUNCTION reconcile_history_enqueue() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER "
    f"SET search_path FROM CURRENT AS $$ BEGIN IF {_WANTED} THEN {_QUEUE} END IF; RETURN NULL; END $$"
)
# Only its owner can replace it, so a master with another role leaves that to one that can.
_POSTGRES_RENEWAL = f"DO $do$ BEGIN {_POSTGRES_FUNCTION}; EXCEPTION WHEN insufficient_privilege THEN NULL; END $do$"
_POSTGRES_TRIGGERS = [
    _POSTGRES_FUNCTION,
    "DROP TRIGGER IF EXISTS reconcile_history_added ON reconcile_verdicts",
    "CREATE TRIGGER reconcile_history_added AFTER INSERT OR UPDATE OF at ON reconcile_verdicts "
    "FOR EACH ROW EXECUTE PROCEDURE reconcile_history_enqueue()",
]
# While this mark is there, the jobs that started after its time were stored before the trigger, and are not read yet.
CATCHING_UP = "catching up"
# What happened before the time of this mark is history, and fires no event.
NEWS_FROM = "news from"


def exist(database: Database) -> bool:
    return database.has_table("reconcile_history_marks")


def create(database: Database, news_from: float) -> None:
    if exist(database):
        return
    with writing(database):
        if exist(database):
            return
        for name, columns in _TABLES.items():
            database.run(f"CREATE TABLE IF NOT EXISTS reconcile_history_{name} {columns.format(**database.dialect)}")
        for name, columns in _INDEXES.items():
            database.run(f"CREATE INDEX IF NOT EXISTS reconcile_history_{name} ON reconcile_history_{columns}")
        for sql in {"sqlite": _SQLITE_TRIGGERS, "postgres": _POSTGRES_TRIGGERS}[database.product]:
            database.run(sql)
        set_mark(database, NEWS_FROM, news_from)
        set_mark(database, CATCHING_UP, 0)


def renew_triggers(database: Database) -> None:
    """Those of release 0.2.0 miss a highstate that comes after another function in a compound command."""
    with writing(database):
        for sql in {"sqlite": _SQLITE_TRIGGERS, "postgres": [_POSTGRES_RENEWAL]}[database.product]:
            database.run(sql)


def start_over(database: Database, now: float) -> None:
    """Empty what is derived, so that the engine reads all the ledger's verdicts again."""
    with writing(database):
        for name in ("latest", "hosts", "shapes", "runs", "days"):
            database.empty(f"reconcile_history_{name}")
        # No verdict says that a minion is silent, and its event must not be fired again.
        derived = "FROM reconcile_history_problems WHERE kind <> 'silent'"
        database.run(f"DELETE FROM reconcile_history_members WHERE problem IN (SELECT id {derived})")
        database.run(f"DELETE {derived}")
        set_mark(database, NEWS_FROM, now)
        set_mark(database, CATCHING_UP, 0)


@contextlib.contextmanager
def writing(database: Database) -> Iterator[None]:
    """One master at a time writes the derived tables, and it sees all that the one before it wrote."""
    with database.transaction():
        database.lock(_LOCK)
        yield


def upsert(database: Database, table: str, keys: str, values: str, rows: Sequence[Sequence[object]]) -> None:
    """`keys` and `values` name the columns, with commas between them."""
    marks = ", ".join("?" * len(f"{keys},{values}".split(",")))
    changes = ", ".join(f"{name} = excluded.{name}" for name in values.split(", "))
    database.run_many(
        f"INSERT INTO reconcile_history_{table} ({keys}, {values}) VALUES ({marks}) "
        f"ON CONFLICT ({keys}) DO UPDATE SET {changes}",
        rows,
    )


def mark(database: Database, name: str) -> float | None:
    rows = database.run("SELECT at FROM reconcile_history_marks WHERE name = ?", [name])
    return float(rows[0][0]) if rows else None


def set_mark(database: Database, name: str, at: float | None) -> None:
    if at is None:
        database.run("DELETE FROM reconcile_history_marks WHERE name = ?", [name])
    else:
        upsert(database, "marks", "name", "at", [(name, at)])


def are_ready(database: Database) -> bool:
    """Tell whether the tables hold every verdict of the ledger but those in the queue."""
    return exist(database) and mark(database, CATCHING_UP) is None


def spared_jobs(database: Database) -> set[str] | None:
    """Name the jobs that hold a minion's last highstate. It is None until all the ledger's verdicts have been read."""
    if not are_ready(database):
        return None
    rows = database.run(
        "SELECT jid FROM reconcile_history_latest WHERE scope = ? UNION SELECT jid FROM reconcile_history_queue",
        [HIGHSTATE],
    )
    return {jid for (jid,) in rows if jid}
