"""What the ledger asks of a connection to SQLite or PostgreSQL."""

import contextlib
import json
import time
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

# Older releases of SQLite take 999 values in a statement.
CHUNK = 400


class LedgerError(Exception):
    """The database cannot be used just now. The message says why and what to do, and holds no password."""


class SqlConnection(ABC):
    """One connection, for one thread. Every method raises LedgerError when the database fails."""

    format: int
    # This is `sqlite` or `postgres`.
    product: str
    # These are the words that differ, such as the types `blob` and `serial` for a CREATE TABLE.
    dialect: Mapping[str, str]
    # This forces the order of a join, where the planner has no statistics to go by.
    then = "JOIN"

    @abstractmethod
    def run(self, sql: str, values: Sequence[object] = ()) -> list[Any]:
        """Run one statement, which has `?` for its values, and return its rows."""

    @abstractmethod
    def run_many(self, sql: str, rows: Sequence[Sequence[object]]) -> None: ...

    @abstractmethod
    def transaction(self) -> contextlib.AbstractContextManager[object]: ...

    @abstractmethod
    def has_table(self, name: str) -> bool: ...

    @contextlib.contextmanager
    def snapshot(self) -> Iterator[None]:
        """Every query inside sees the database as it was at one moment."""
        self.run(self.dialect["snapshot"])
        try:
            yield
        finally:
            with contextlib.suppress(LedgerError):
                self.run("ROLLBACK")

    def empty(self, table: str) -> None:
        self.run(f"{self.dialect['empty']} {table}")

    @abstractmethod
    def lock(self, number: int) -> None:
        """Keep other masters from taking this lock until the transaction ends."""

    @abstractmethod
    def lock_jobs(self, jids: Iterable[str]) -> None:
        """Keep other masters from changing these jobs until the transaction ends."""

    def now(self) -> float:
        return time.time()

    def days_to_keep(self, master: str, days: float) -> float:
        """Say for how long this master wants jobs kept, and give the longest that any master on the ledger wants."""
        return days

    def is_current(self) -> bool:
        """Tell whether this connection is still to the ledger that the config names."""
        return True

    def is_larger_than(self, limit: int) -> bool:
        return self.used_bytes() > limit

    def shrink(self, limit: int) -> bool:
        """Give some unused room back to the disk, and return whether it did."""
        return False

    def prune_outbox(self, before: float) -> bool:
        """Drop some records that wait for PostgreSQL and would be pruned there. Returns whether there were any."""
        return False

    @abstractmethod
    def used_bytes(self) -> int:
        """Measure the ledger, without the room that deleted rows have left for new ones."""

    @abstractmethod
    def close(self) -> None: ...

    def among(self, sql: str, keys: Iterable[object], before: Sequence[object] = ()) -> list[Any]:
        """Run a statement that has `IN ({})`, on a few hundred of the keys at a time. `before` are its other values."""
        wanted, rows = list(keys), []
        for start in range(0, len(wanted), CHUNK):
            some = wanted[start : start + CHUNK]
            rows += self.run(sql.format(", ".join("?" * len(some))), [*before, *some])
        return rows

    def marks(self) -> dict[str, Any]:
        """Say how far the upgrade, pruning and shedding have got. A ledger of format 1 has no marks."""
        rows = self.run("SELECT name, value FROM reconcile_marks") if self.has_table("reconcile_marks") else ()
        return {name: json.loads(value) for name, value in rows}

    def set_mark(self, name: str, value: object) -> None:
        self.run(
            "INSERT INTO reconcile_marks VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET value = excluded.value",
            [name, json.dumps(value)],
        )
