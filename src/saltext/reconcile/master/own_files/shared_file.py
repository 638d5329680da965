"""A small JSON mapping that all of a master's processes read and change, even on a full disk."""

import contextlib
import fcntl
import json
import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Generic, TypeVar, cast

from saltext.reconcile import files
from saltext.reconcile.ledger.locks import locked

T = TypeVar("T", bound=Mapping[str, object])
# The file is this long from the start and is rewritten in place, so that it needs no more room.
_SIZE = 32_768


class SharedFile(Generic[T]):
    """No method raises, and none waits for long.

    Each of `paths` holds a copy, and the latest one counts. So one disk can report the failure of another.
    """

    def __init__(self, *paths: Path) -> None:
        self._paths = paths

    def _empty(self) -> dict[str, object]:
        """Give the keys that are always there, with the values that they start from."""
        return {}

    def read(self) -> T:
        with contextlib.suppress(OSError), self._locked(fcntl.LOCK_SH, 1) as copies:
            return cast(T, self._latest(copies.values()))
        return cast(T, self._latest(()))

    def save(self, values: T, wait: float = 1) -> bool:
        return self.update(lambda entries: cast(dict[str, object], entries).update(values), wait)

    def update(self, change: Callable[[T], object], wait: float = 1) -> bool:
        """Returns whether the change was written within `wait` seconds."""
        written = False
        with contextlib.suppress(OSError), self._locked(fcntl.LOCK_EX, wait) as copies:
            entries = self._latest(copies.values())
            change(cast(T, entries))
            data = json.dumps({**entries, "serial": _serial(entries) + 1}).encode()
            for descriptor, old in copies.items():
                with contextlib.suppress(OSError):
                    written |= os.pwrite(descriptor, data.ljust(max(_SIZE, len(old))), 0) >= len(data)
        return written

    @contextlib.contextmanager
    def _locked(self, kind: int, wait: float) -> Iterator[dict[int, bytes]]:
        """Gives the content of each copy that can be opened, under its descriptor."""
        deadline = time.monotonic() + wait
        with contextlib.ExitStack() as stack:
            copies = {}
            for path in self._paths:
                try:
                    descriptor = files.create(path, os.O_RDWR) if kind == fcntl.LOCK_EX else os.open(path, os.O_RDONLY)
                except OSError:
                    continue
                stack.callback(os.close, descriptor)
                stack.enter_context(locked(descriptor, kind, deadline - time.monotonic()))
                with contextlib.suppress(OSError):
                    copies[descriptor] = os.read(descriptor, os.fstat(descriptor).st_size)
            yield copies

    def _latest(self, copies: Iterable[bytes]) -> dict[str, object]:
        return max(map(self._parse, [*copies] or [b""]), key=_serial)

    def _parse(self, data: bytes) -> dict[str, object]:
        """A damaged copy counts as an empty one."""
        empty = {**self._empty(), "serial": 0}
        with contextlib.suppress(ValueError, TypeError):
            entries = {**empty, **json.loads(data.rstrip())}
            if all(type(entries[key]) is type(value) for key, value in empty.items()):
                return entries
        return empty


def _serial(entries: Mapping[str, object]) -> int:
    """It grows with each write."""
    return cast(int, entries["serial"])
