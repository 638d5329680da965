"""A rollout's own file, on the master that started it. It holds the arguments, and is removed when the rollout ends.

Whoever has the file locked carries the rollout on. Each fact is on the disk before it is acted on, so no crash can
hide that a job may have been sent.
"""

import contextlib
import fcntl
import os
import time
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

import msgspec

from saltext.reconcile import files
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.model.rollout import Fact, Order
from saltext.reconcile.packing import pack, unpack

_LENGTH = 4
_UNWRITTEN_SECONDS = 60


def folder(config: MasterConfig) -> Path:
    return config.state_folder / "rollouts"


def open_rollouts(config: MasterConfig) -> list[str]:
    """List the jids of this master's rollouts that have not ended."""
    with contextlib.suppress(OSError):
        return sorted(name for name in os.listdir(folder(config)) if name.isdecimal())
    return []


class RolloutFile:
    def __init__(self, path: Path, file: BinaryIO) -> None:
        self._path, self._file = path, file

    @classmethod
    def create(cls, config: MasterConfig, order: Order, facts: Iterable[Fact] = ()) -> "RolloutFile":
        """Raises FileExistsError if a rollout has that jid, and another OSError if the file cannot be written."""
        path = folder(config) / order.jid
        made = cls(path, open(files.create(path, os.O_RDWR | os.O_APPEND | os.O_EXCL), "r+b", buffering=0))  # noqa: SIM115
        fcntl.flock(made._file, fcntl.LOCK_EX)
        try:
            plan = msgspec.to_builtins(order.plan)
            first = {**msgspec.structs.asdict(order), "work": msgspec.structs.asdict(order.work), "plan": plan}
            made._append(first, *map(msgspec.to_builtins, facts))
            made._sync_folder()
        except OSError:
            made.remove()
            raise
        return made

    @classmethod
    def take(cls, config: MasterConfig, jid: str) -> "RolloutFile | None":
        """Lock the file. Returns None if there is none, or if another process has it."""
        path = folder(config) / jid
        with contextlib.suppress(FileNotFoundError, BlockingIOError), contextlib.ExitStack() as stack:
            file = stack.enter_context(open(os.open(path, os.O_RDWR | os.O_APPEND), "r+b", buffering=0))
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            # One that is empty has only just been made, and one without a name has ended meanwhile.
            stat = os.fstat(file.fileno())
            if stat.st_nlink and (stat.st_size or time.time() > stat.st_mtime + _UNWRITTEN_SECONDS):
                stack.pop_all()
                return cls(path, file)
        return None

    def read(self) -> tuple[Order, list[Fact]]:
        """Raises ValueError if it is damaged. A last fact that was cut short was never acted on, and is dropped."""
        self._file.seek(0)
        data, offset, entries = self._file.read(), 0, []
        while (end := offset + _LENGTH + int.from_bytes(data[offset : offset + _LENGTH], "big")) <= len(data):
            entries.append(unpack(data[offset + _LENGTH : end]))
            offset = end
        if not entries:
            raise ValueError("it ends before its first entry")
        self._file.truncate(offset)
        return msgspec.convert(entries[0], Order), msgspec.convert(entries[1:], list[Fact])

    def add(self, fact: Fact) -> None:
        """Raises OSError, and then the fact must not be acted on."""
        self._append(msgspec.to_builtins(fact))

    def _append(self, *entries: object) -> None:
        data = b"".join(len(packed).to_bytes(_LENGTH, "big") + packed for packed in map(pack, entries))
        size = os.fstat(self._file.fileno()).st_size
        if self._file.write(data) < len(data):
            self._file.truncate(size)
            raise OSError(f"the disk that holds {self._path} is full")
        os.fsync(self._file.fileno())

    def _sync_folder(self) -> None:
        descriptor = os.open(self._path.parent, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)

    def remove(self) -> None:
        self._path.unlink(missing_ok=True)
        self.release()

    def release(self) -> None:
        if not self._file.closed:
            # Closing is not enough: a child that was forked meanwhile would keep the lock.
            fcntl.flock(self._file, fcntl.LOCK_UN)
            self._file.close()
