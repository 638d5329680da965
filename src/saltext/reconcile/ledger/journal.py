"""Append-only files between the processes that judge and the database.

A worker's whole cost is one write to a file of its own, so no lock, checkpoint or broken database can
hold up a return. The engine moves the records into the database, and readers look at both.
"""

import contextlib
import errno
import os
import threading
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from saltext.reconcile import files

# A writer starts a new segment this often.
SEGMENT_SECONDS = 10
# A segment stays this long after it was started, by when its writer has long since moved on.
KEPT_SECONDS = 30
_HEADER = 4


class Waiting(NamedTuple):
    segment: str
    # This offset follows the entry.
    end: int
    entry: bytes


class Journal:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._lock = threading.Lock()
        self._descriptor = -1
        self._opened = 0.0
        os.register_at_fork(after_in_child=self._after_fork)

    def _after_fork(self) -> None:
        self._lock = threading.Lock()
        # The descriptor is not closed, since a daemon may have closed it already and reused the number.
        self._descriptor = -1

    def append(self, *entries: bytes) -> None:
        """Add entries, which survive the death of this process. Raises OSError."""
        data = b"".join([piece for entry in entries for piece in (len(entry).to_bytes(_HEADER, "big"), entry)])
        with self._lock:
            for _ in range(2):
                if self._descriptor < 0 or not 0 <= time.time() - self._opened < SEGMENT_SECONDS:
                    self._open_segment()
                if (written := os.write(self._descriptor, data)) < len(data):
                    self._take_back(written)
                    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
                if os.fstat(self._descriptor).st_nlink:
                    return
                self._close()
            raise OSError("the journal was removed while it was being written")

    def _take_back(self, written: int) -> None:
        """Cut off a torn write, and end the segment: a reader may already be past the cut."""
        with contextlib.suppress(OSError):
            os.ftruncate(self._descriptor, os.fstat(self._descriptor).st_size - written)
        self._close()

    def takes_writes(self) -> bool:
        """Tell whether the disk has room and is writable."""
        try:
            files.replace(self.folder / ".trial", bytes(65_536))
            (self.folder / ".trial").unlink()
        except OSError:
            return False
        return True

    def _close(self) -> None:
        descriptor, self._descriptor = self._descriptor, -1
        if descriptor >= 0:
            os.close(descriptor)

    def _open_segment(self) -> None:
        self._close()
        self._opened = time.time()
        name = f"{int(self._opened)}-{os.urandom(6).hex()}"
        self._descriptor = files.create(self.folder / name, os.O_WRONLY | os.O_APPEND)

    def sizes(self) -> dict[str, int]:
        """Give each segment's size, oldest first."""
        sizes = {}
        for name in sorted(os.listdir(self.folder)) if self.folder.is_dir() else ():
            with contextlib.suppress(FileNotFoundError):
                if name[0].isdecimal():
                    sizes[name] = os.stat(os.path.join(self.folder, name)).st_size
        return sizes

    def read(self, offsets: Mapping[str, int], started_before: float | None = None) -> Iterator[Waiting]:
        """Yield each whole entry past `offsets`."""
        for name, size in self.sizes().items():
            if started_before is not None and name >= f"{max(started_before, 0):010.0f}":
                return
            if (offset := offsets.get(name, 0)) < size:
                yield from self._read_segment(name, offset, size)

    def _read_segment(self, name: str, offset: int, size: int) -> Iterator[Waiting]:
        with contextlib.suppress(FileNotFoundError), open(self.folder / name, "rb") as file:
            file.seek(offset)
            while offset + _HEADER <= size:
                length = int.from_bytes(file.read(_HEADER), "big")
                offset += _HEADER + length
                if not length or offset > size or len(entry := file.read(length)) < length:
                    return
                yield Waiting(name, offset, entry)

    def overwrite(self, segment: str, offset: int, data: bytes) -> None:
        """A segment that cannot be written is soon removed anyway."""
        with contextlib.suppress(OSError), open(self.folder / segment, "r+b", buffering=0) as file:
            os.pwrite(file.fileno(), data, offset)

    def backlog(self, offsets: Mapping[str, int]) -> int:
        """Count the bytes past `offsets`."""
        return sum(max(size - offsets.get(name, 0), 0) for name, size in self.sizes().items())

    def remove_spent(self, sizes: Mapping[str, int], offsets: Mapping[str, int]) -> int:
        """Remove old segments, and return how many of them ended in something that is not a whole entry.

        `sizes` were taken before a complete read, which ended at `offsets`. A segment that grew since is kept.
        """
        torn = 0
        for name, size in sizes.items():
            if _is_old(name):
                with contextlib.suppress(FileNotFoundError):
                    if (self.folder / name).stat().st_size == size:
                        (self.folder / name).unlink()
                        torn += offsets.get(name, 0) < size
        return torn

    def shed(self, limit: int) -> Iterator[bytes]:
        """Remove the oldest segments until the rest fit in `limit` bytes. Gives the entries that they held."""
        sizes = self.sizes()
        excess = sum(sizes.values()) - limit
        for name, size in sizes.items():
            if excess > 0 and _is_old(name):
                entries = [entry for _, _, entry in self._read_segment(name, 0, size)]
                (self.folder / name).unlink(missing_ok=True)
                excess -= size
                yield from entries


def _is_old(segment: str) -> bool:
    opened = segment.partition("-")[0]
    return opened.isdecimal() and abs(time.time() - int(opened)) > KEPT_SECONDS
