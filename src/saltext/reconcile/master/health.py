"""The health file, in which the master's processes leave their state and their faults for `reconcile.status`."""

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
from typing import NamedTuple, TypedDict, cast

from saltext.reconcile import files
from saltext.reconcile.ledger.locks import locked
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.processes import is_alive
from saltext.reconcile.text import brief

log = logging.getLogger(__name__)

HEARTBEAT_SECONDS = 2
# A fault that has no lasting cause is shown for this long after it last happened.
PASSING_FAULT_SECONDS = 300
# The file is this long from the start and is rewritten in place, so that a full disk can still be reported.
_SIZE = 32_768
_MAX_FAULTS, _MAX_NAMES = 24, 10
_LOCK_SECONDS = 0.03
_LOG_SECONDS = 60


class Fault(TypedDict):
    message: str
    at: float
    lasting: bool
    count: int


class LostLedger(TypedDict):
    message: str
    at: float


class Entries(TypedDict, total=False):
    """The file's JSON. `read` always gives the first three."""

    faults: dict[str, Fault]
    # How many verdicts could not be written down.
    unrecorded: int
    # When a record was last lost.
    records_lost: float
    # It grows with each write, and tells which copy is the latest.
    serial: int
    # The engine's process, when it started, and when it was last known to be alive.
    pid: int | None
    started: float
    heartbeat: float
    # Salt can start the engine again within one run of the master.
    master_started: float
    mode: str
    # The release of the extension that the running master loaded.
    version: str
    # Why each feature that the running master lacks was not installed.
    refused_patches: dict[str, str]
    names: list[str]
    enforced_since: float
    # The pids of the workers, under the pid and the start time of their parent.
    workers: dict[str, list[int]]
    # The path of the ledger that the engine has opened.
    ledger: str | None
    ledger_lost: LostLedger
    # The time up to which `PruningClock` has followed the master's clock.
    pruning_time: float


class _Pending(NamedTuple):
    name: str
    fault: Fault
    unrecorded: int


class HealthFile:
    """No method raises, and none waits for long.

    Each of `paths` holds a copy, and the latest one counts. So one disk can report the failure of another.
    """

    def __init__(self, *paths: Path) -> None:
        self._paths = paths
        self._logged: dict[str, float] = {}
        # Faults wait here while another process has the file locked.
        self.pending: collections.deque[_Pending] = collections.deque()
        os.register_at_fork(after_in_child=self.pending.clear)

    @staticmethod
    @functools.cache
    def of(config: MasterConfig) -> "HealthFile":
        """The second copy is in Salt's socket folder, which is mostly on another file system than its cache."""
        own, sockets = config.folder / "board", config.opts.get("sock_dir")
        if not sockets or not os.path.isdir(sockets):
            return HealthFile(own)
        # The name keeps apart two configs that share the folder, such as a master's and salt-ssh's.
        return HealthFile(own, Path(sockets) / f"reconcile-{zlib.crc32(bytes(config.folder)):08x}.board")

    def read(self) -> Entries:
        with contextlib.suppress(OSError), self._locked(fcntl.LOCK_SH, 1) as copies:
            return _latest(copies.values())
        return _parse(b"")

    def update(self, change: Callable[[Entries], object], wait: float = 1) -> bool:
        """Returns whether the change was written within `wait` seconds."""
        written = False
        with contextlib.suppress(OSError), self._locked(fcntl.LOCK_EX, wait) as copies:
            entries = _latest(copies.values())
            change(entries)
            entries["serial"] += 1
            data = json.dumps(entries).encode()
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

    def save(self, values: Entries) -> None:
        self.update(lambda entries: entries.update(values))

    def fault(
        self, name: str, message: str, *, lasting: bool = False, unrecorded: int = 0, trace: bool = False
    ) -> None:
        """Log a fault and save it. A `lasting` one stays until it is cleared."""
        now = time.time()
        if now - self._logged.get(name, 0) > _LOG_SECONDS:
            self._logged[name] = now
            log.error("reconcile: %s", brief(message, 1000), exc_info=trace)
        self.pending.append(
            _Pending(name, Fault(message=brief(message, 600), at=now, lasting=lasting, count=1), unrecorded)
        )
        self.flush()

    def flush(self, wait: float = _LOCK_SECONDS) -> None:
        """Save the pending faults, unless another process has the file locked for `wait` seconds."""
        merged: dict[str, _Pending] = {}
        with contextlib.suppress(IndexError):
            while True:
                name, fault, unrecorded = self.pending.popleft()
                if earlier := merged.get(name):
                    fault["count"] += earlier.fault["count"]
                    unrecorded += earlier.unrecorded
                merged[name] = _Pending(name, fault, unrecorded)

        def add(entries: Entries) -> None:
            faults = entries["faults"]
            for name, fault, unrecorded in merged.values():
                before = faults.pop(name)["count"] if name in faults else 0
                faults[name] = {**fault, "count": before + fault["count"]}
                entries["unrecorded"] += unrecorded
                if name in ("journal", "publications"):
                    entries["records_lost"] = fault["at"]
            # When there are too many faults, the lasting ones are the last to go.
            for name in sorted(faults, key=lambda name: faults[name]["lasting"])[:-_MAX_FAULTS]:
                del faults[name]

        if merged and not self.update(add, wait):
            self.pending.extendleft(merged.values())

    def clear(self, name: str) -> None:
        self._logged.pop(name, None)
        self.flush(wait=1)  # A pending fault of this name would otherwise come back.
        self.update(lambda entries: entries["faults"].pop(name, None))

    def clear_passing_faults(self) -> None:
        self.update(
            lambda entries: entries.update({"faults": {k: v for k, v in entries["faults"].items() if v["lasting"]}})
        )

    def faults(self) -> dict[str, Fault]:
        """The faults that still count."""
        cutoff = time.time() - PASSING_FAULT_SECONDS
        return {name: each for name, each in self.read()["faults"].items() if each["lasting"] or each["at"] > cutoff}

    def note_start(self, name: str, enforcing: bool) -> None:
        """Save this master's name and the time it began to enforce, for use after a restart."""

        def note(entries: Entries) -> None:
            entries["names"] = [*(each for each in entries.get("names", ()) if each != name), name][-_MAX_NAMES:]
            if enforcing:
                entries.setdefault("enforced_since", time.time())

        self.update(note)

    def names(self, current: str) -> set[str]:
        """This master's name and its former ones. A container that is made anew on the same cache gets a new name."""
        return {current, *self.read().get("names", ())}

    def enrol_worker(self) -> None:
        """Save this process as one of the master's workers, and report any dead one that it replaces."""
        import psutil

        parent = f"{os.getppid()} {psutil.Process(os.getppid()).create_time():.0f}"
        dead: list[int] = []

        def enrol(entries: Entries) -> None:
            pids = entries.get("workers", {}).get(parent, [])
            dead.extend(pid for pid in pids if not is_alive(pid))
            entries["workers"] = {parent: [*(pid for pid in pids if pid not in dead), os.getpid()]}

        self.update(enrol)
        for pid in dead:
            self.fault(
                "worker", f"A worker (pid {pid}) died, and Salt has started another. The master's log may say why."
            )

    def engine_alive(self) -> bool:
        entries = self.read()
        return is_alive(entries.get("pid")) and time.time() - entries.get("heartbeat", 0) < 15 * HEARTBEAT_SECONDS


def _latest(copies: Iterable[bytes]) -> Entries:
    return max(map(_parse, copies), key=lambda entries: entries["serial"], default=_parse(b""))


def _parse(data: bytes) -> Entries:
    """A damaged copy counts as an empty one."""
    empty = Entries(faults={}, unrecorded=0, serial=0)
    with contextlib.suppress(ValueError, TypeError):
        entries = {**empty, **json.loads(data.rstrip())}
        if all(type(entries[key]) is type(value) for key, value in empty.items()):
            return cast(Entries, entries)
    return empty
