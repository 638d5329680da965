"""Decides who may write an SQLite ledger: one master's engine, and one connection at a time."""

import contextlib
import fcntl
import os
import threading
from collections.abc import Iterator
from pathlib import Path

from saltext.reconcile import files
from saltext.reconcile.ledger import locks
from saltext.reconcile.ledger.sql import LedgerError

# Closing any descriptor of a file ends the process's lock on it, so each is opened once and stays open.
_held: dict[Path, int] = {}
_guard = threading.Lock()


def claim(ledger: Path) -> None:
    """Make this process the ledger's only engine until it ends. Raises LedgerError if another one is.

    Two would undo each other's place in the journal.
    """
    real = ledger.resolve()
    path = real.with_name(f"{real.name}.lock")
    try:
        with _guard:
            if path in _held and not os.fstat(_held[path]).st_nlink:
                os.close(_held.pop(path))
            if path not in _held:
                _held[path] = files.create(path, os.O_RDWR)
            fcntl.lockf(_held[path], fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise LedgerError(
            f"Another master's engine writes the ledger {ledger}, and masters cannot share an SQLite file. "
            "Give each master its own, or set ledger to postgresql://... on all of them."
        ) from None
    except OSError as error:
        raise LedgerError(f"The ledger {ledger} cannot be locked: {error}. Check its folder and the disk.") from None


@contextlib.contextmanager
def turn(ledger: Path, wait: float) -> Iterator[None]:
    """Keep other connections from writing, from before a transaction until after the checkpoint that may follow it.

    SQLite's own lock ends at the commit. Up to release 3.51.2, a checkpoint that starts while another connection
    commits can lose pages: https://sqlite.org/wal.html#walresetbug. Raises OSError.
    """
    descriptor = files.create(ledger.with_name(f"{ledger.name}.turn"), os.O_RDONLY)
    try:
        with locks.locked(descriptor, fcntl.LOCK_EX, wait):
            yield
    finally:
        os.close(descriptor)
