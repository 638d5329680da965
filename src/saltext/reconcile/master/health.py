"""The board on which our processes post their health, for `reconcile.status` to read."""

import collections
import contextlib
import fcntl
import functools
import json
import logging
import os
import time
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from saltext.reconcile import files
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.processes import is_alive
from saltext.reconcile.text import brief

log = logging.getLogger(__name__)

# The file is this long from the start and is rewritten in place, so a full disk can still be reported.
_SIZE = 32_768
_MAX_FAULTS = 24
_LOCK_SECONDS = 0.03
_LOG_SECONDS = 60
_MAX_NAMES = 10
HEARTBEAT_SECONDS = 2
# A fault with no lasting cause to watch is shown for this long after it last happened.
PASSING_FAULT_SECONDS = 300

Posts = dict[str, Any]


class HealthFile:
    """No method raises, and none waits for long.

    It is kept at each of `paths`, and the latest copy counts. So the failure of one disk can be told on another.
    """

    def __init__(self, *paths: Path) -> None:
        self._paths = paths
        self._logged: dict[str, float] = {}
        self._forget()
        os.register_at_fork(after_in_child=self._forget)

    @staticmethod
    @functools.cache
    def of(config: MasterConfig) -> "HealthFile":
        """The second copy is in Salt's socket folder, which is mostly on another file system than its cache."""
        own, sockets = config.folder / "board", config.opts.get("sock_dir")
        if not sockets or not os.path.isdir(sockets):
            return HealthFile(own)
        # The name keeps apart two configs that share the folder, such as a master's and salt-ssh's.
        return HealthFile(own, Path(sockets) / f"reconcile-{zlib.crc32(bytes(config.folder)):08x}.board")

    def _forget(self) -> None:
        # Faults that are not on the board yet, because it was busy: name, post, and verdicts lost.
        self.unposted: collections.deque[tuple[str, dict[str, Any], int]] = collections.deque()

    def read(self) -> Posts:
        with contextlib.suppress(OSError), self._locked(fcntl.LOCK_SH, 1) as copies:
            return _latest(copies.values())
        return _parse(b"")

    def update(self, change: Callable[[Posts], object], patience: float = _LOCK_SECONDS) -> bool:
        """Returns whether the change was written."""
        written = False
        with contextlib.suppress(OSError), self._locked(fcntl.LOCK_EX, patience) as copies:
            posts = _latest(copies.values())
            change(posts)
            posts["serial"] += 1
            data = json.dumps(posts).encode()
            for descriptor, old in copies.items():
                with contextlib.suppress(OSError):
                    written |= os.pwrite(descriptor, data.ljust(max(_SIZE, len(old))), 0) >= len(data)
        return written

    @contextlib.contextmanager
    def _locked(self, kind: int, patience: float) -> Iterator[dict[int, bytes]]:
        """The content of each copy that can be opened, by its descriptor."""
        deadline = time.monotonic() + patience
        with contextlib.ExitStack() as stack:
            copies = {}
            for path in self._paths:
                try:
                    descriptor = files.create(path, os.O_RDWR) if kind == fcntl.LOCK_EX else os.open(path, os.O_RDONLY)
                except OSError:
                    continue
                stack.callback(os.close, descriptor)
                _lock(descriptor, kind, deadline)
                # A child that was forked meanwhile would keep the lock past close.
                stack.callback(fcntl.flock, descriptor, fcntl.LOCK_UN)
                with contextlib.suppress(OSError):
                    copies[descriptor] = os.read(descriptor, os.fstat(descriptor).st_size)
            yield copies

    def post(self, **values: Any) -> None:
        self.update(lambda posts: posts.update(values), patience=1)

    def fault(
        self, name: str, message: str, *, lasting: bool = False, unrecorded: int = 0, trace: bool = False
    ) -> None:
        """Log and post a fault. A `lasting` one stays until it is cleared."""
        now = time.time()
        if now - self._logged.get(name, 0) > _LOG_SECONDS:
            self._logged[name] = now
            log.error("reconcile: %s", brief(message, 1000), exc_info=trace)
        self.unposted.append((name, {"message": brief(message, 600), "at": now, "lasting": lasting}, unrecorded))
        self.flush()

    def flush(self) -> None:
        """Post the faults that wait in `unposted`, if the board is free now."""
        waiting: dict[str, tuple[dict[str, Any], int]] = {}
        with contextlib.suppress(IndexError):
            while True:
                name, fault, unrecorded = self.unposted.popleft()
                earlier, lost = waiting.get(name, ({}, 0))
                waiting[name] = {**fault, "count": earlier.get("count", 0) + fault.get("count", 1)}, lost + unrecorded

        def change(posts: Posts) -> None:
            faults = posts["faults"]
            for name, (fault, unrecorded) in waiting.items():
                faults[name] = {**fault, "count": faults.pop(name, {}).get("count", 0) + fault["count"]}
                posts["unrecorded"] += unrecorded
            # A lasting fault is the last to make room.
            for name in sorted(faults, key=lambda name: faults[name]["lasting"])[:-_MAX_FAULTS]:
                del faults[name]

        if waiting and not self.update(change):
            self.unposted.extendleft((name, *each) for name, each in waiting.items())

    def clear(self, name: str) -> None:
        self._logged.pop(name, None)
        self.update(lambda posts: posts["faults"].pop(name, None), patience=1)

    def faults(self) -> dict[str, dict[str, Any]]:
        """The faults that still count."""
        cutoff = time.time() - PASSING_FAULT_SECONDS
        return {
            name: fault for name, fault in self.read()["faults"].items() if fault["lasting"] or fault["at"] > cutoff
        }

    def note_start(self, name: str, enforcing: bool) -> None:
        """Save this master's name and the time it began to enforce, for use after a restart."""

        def note(posts: Posts) -> None:
            posts["names"] = [*(each for each in posts.get("names", ()) if each != name), name][-_MAX_NAMES:]
            if enforcing:
                posts.setdefault("enforced_since", time.time())

        self.update(note, patience=1)

    def names(self, current: str) -> set[str]:
        """This master's name and its former ones: a container that is made anew on the same cache gets another."""
        return {current, *self.read().get("names", ())}

    def enrol_worker(self) -> None:
        """Note this process as one of the master's workers, and report any that it has come to replace."""
        import psutil

        parent = f"{os.getppid()} {psutil.Process(os.getppid()).create_time():.0f}"
        dead: list[int] = []

        def enrol(posts: Posts) -> None:
            pids = posts.get("workers", {}).get(parent, [])
            dead.extend(pid for pid in pids if not is_alive(pid))
            posts["workers"] = {parent: [*(pid for pid in pids if pid not in dead), os.getpid()]}

        self.update(enrol, patience=1)
        for pid in dead:
            self.fault("worker", f"A worker (pid {pid}) died, and Salt has started another.")

    def engine_alive(self) -> bool:
        posts = self.read()
        return is_alive(posts.get("pid")) and time.time() - posts.get("heartbeat", 0) < 15 * HEARTBEAT_SECONDS


def _lock(descriptor: int, kind: int, deadline: float) -> None:
    while True:
        try:
            fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
        except BlockingIOError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.002)
        else:
            return


def _latest(copies: Iterable[bytes]) -> Posts:
    return max(map(_parse, copies), key=lambda posts: posts["serial"], default=_parse(b""))


def _parse(data: bytes) -> Posts:
    """A damaged copy counts as an empty one."""
    empty: Posts = {"faults": {}, "unrecorded": 0, "serial": 0}
    with contextlib.suppress(ValueError, TypeError):
        posts = {**empty, **json.loads(data.rstrip())}
        if all(type(posts[key]) is type(empty[key]) for key in empty):
            return posts
    return empty
