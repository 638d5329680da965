"""The health file, in which the master's processes leave their state and their faults for `reconcile.status`."""

import collections
import contextlib
import functools
import logging
import os
import time
from pathlib import Path
from typing import NamedTuple, TypedDict

from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.own_files.control import ControlFile
from saltext.reconcile.master.own_files.shared_file import SharedFile
from saltext.reconcile.processes import is_alive
from saltext.reconcile.text import brief

log = logging.getLogger(__name__)

HEARTBEAT_SECONDS = 2
# A fault that has no lasting cause is shown for this long after it last happened.
PASSING_FAULT_SECONDS = 300
_MAX_FAULTS = 24
# These faults mean that a record was lost.
_LOSSES = ("journal", "publications")
_LOCK_SECONDS = 0.03
_LOG_SECONDS = 60


class Fault(TypedDict):
    message: str
    at: float
    lasting: bool
    count: int


class Health(TypedDict, total=False):
    """The file's JSON. `read` always gives the first two."""

    faults: dict[str, Fault]
    # How many verdicts could not be written down.
    unrecorded: int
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
    # The pids of the workers, under the pid and the start time of their parent.
    workers: dict[str, list[int]]


class _Pending(NamedTuple):
    name: str
    fault: Fault
    unrecorded: int


class HealthFile(SharedFile[Health]):
    def __init__(self, *paths: Path, control: ControlFile | None = None) -> None:
        super().__init__(*paths)
        self._control = control
        self._logged: dict[str, float] = {}
        # Faults wait here while another process has the file locked.
        self.pending: collections.deque[_Pending] = collections.deque()
        os.register_at_fork(after_in_child=self.pending.clear)

    @staticmethod
    @functools.cache
    def of(config: MasterConfig) -> "HealthFile":
        return HealthFile(*config.copies_of(config.folder / "board"), control=config.control)

    def _empty(self) -> dict[str, object]:
        return {"faults": {}, "unrecorded": 0}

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

        def add(entries: Health) -> None:
            faults = entries["faults"]
            for name, fault, unrecorded in merged.values():
                before = faults.pop(name)["count"] if name in faults else 0
                faults[name] = {**fault, "count": before + fault["count"]}
                entries["unrecorded"] += unrecorded
            # When there are too many faults, the lasting ones are the last to go.
            for name in sorted(faults, key=lambda name: faults[name]["lasting"])[:-_MAX_FAULTS]:
                del faults[name]

        lost = max((each.fault["at"] for each in merged.values() if each.name in _LOSSES), default=0)
        noted = not lost or self._control is None or self._control.save({"records_lost": lost}, wait)
        if merged and not (noted and self.update(add, wait)):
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

    def enrol_worker(self) -> None:
        """Save this process as one of the master's workers, and report any dead one that it replaces."""
        import psutil

        parent = f"{os.getppid()} {psutil.Process(os.getppid()).create_time():.0f}"
        dead: list[int] = []

        def enrol(entries: Health) -> None:
            pids = entries.get("workers", {}).get(parent, [])
            dead.extend(pid for pid in pids if not is_alive(pid))
            entries["workers"] = {parent: [*(pid for pid in pids if pid not in dead), os.getpid()]}

        self.update(enrol)
        for pid in dead:
            self.fault(
                "worker", f"A worker (pid {pid}) died, and Salt has started another. The master's log may say why."
            )

    def workers_record_jobs(self) -> bool:
        """A master that runs without our patches publishes a send however late, and leaves no record of any job."""
        entries = self.read()
        workers = (pid for pids in entries.get("workers", {}).values() for pid in pids)
        return "jobs" not in entries.get("refused_patches", {}) and any(map(is_alive, workers))

    def engine_alive(self) -> bool:
        entries = self.read()
        return is_alive(entries.get("pid")) and time.time() - entries.get("heartbeat", 0) < 15 * HEARTBEAT_SECONDS
