"""What the ledger asks of a connection to SQLite or PostgreSQL."""

import contextlib
import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any

# Older releases of SQLite take 999 values in a statement.
CHUNK = 400


class LedgerError(Exception):
    """The database cannot be used just now. The message says why and what to do, and holds no password."""


class Connection(ABC):
    """One connection, for one thread. Every method raises LedgerError when the database fails."""

    # The ledger had this format when it was last looked at.
    format: int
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
    def lock_jobs(self, jids: Iterable[str]) -> None:
        """Keep other masters from changing these jobs until the transaction ends."""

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
        """Say how far the upgrade, pruning and shedding have got. Format 1 has no place for that."""
        rows = self.run("SELECT name, value FROM reconcile_marks") if self.format > 1 else ()
        return {name: json.loads(value) for name, value in rows}

    def set_mark(self, name: str, value: object) -> None:
        self.run(
            "INSERT INTO reconcile_marks VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET value = excluded.value",
            [name, json.dumps(value)],
        )
