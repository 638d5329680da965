"""The start of a master's worker."""

from collections.abc import Callable
from typing import Any

from saltext.reconcile.master import callers
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.faults import guarded
from saltext.reconcile.master.health import HealthFile


def run(original: Callable[..., object], worker: Any) -> object:
    callers.mark_process("remote")
    with guarded(worker.opts, "workers", "starting a worker"):
        HealthFile.of(MasterConfig.of(worker.opts)).enrol_worker()
    return original(worker)
