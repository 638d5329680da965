"""The start of a master's worker."""

from collections.abc import Callable

from salt.master import MWorker

from saltext.reconcile.master import callers
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.faults import guarded
from saltext.reconcile.master.health import HealthFile
from saltext.reconcile.patches.processes import missing_in_daemon


def run(original: Callable[..., object], worker: MWorker) -> object:
    callers.mark_process("remote")
    with guarded(worker.opts, "workers", "starting a worker"):
        health = HealthFile.of(MasterConfig.of(worker.opts))
        health.enrol_worker()
        health.save({"refused_patches": missing_in_daemon(worker.opts)})
    return original(worker)
