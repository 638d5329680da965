"""The engine process. Each duty has a thread of its own, so that one that hangs holds up no other."""

import logging
import os
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import tornado.ioloop

from saltext.reconcile.engine import policy_reload
from saltext.reconcile.engine.cluster import ClusterSync
from saltext.reconcile.engine.job_tracker import JobTracker
from saltext.reconcile.engine.postgres_writer import PostgresWriter
from saltext.reconcile.engine.probe_relay import ProbeRelay
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.faults import guarded
from saltext.reconcile.master.health import HEARTBEAT_SECONDS, HealthFile
from saltext.reconcile.master.ledger_writer import LedgerWriter
from saltext.reconcile.master.recorder import Recorder
from saltext.reconcile.patches import attach, wrapping
from saltext.reconcile.processes import is_alive

log = logging.getLogger(__name__)
_METRICS_SECONDS = 15
_prepared = False


def prepare(opts: Mapping[str, Any]) -> None:
    """Runs in the master's first process, before it forks its workers. Never raises."""
    global _prepared
    if _prepared:
        return
    _prepared = True
    with guarded(opts, "start", "starting"):
        config = MasterConfig.of(opts)
        attach.attach_to_master(opts)
        for problem in config.options.problems:
            log.error("reconcile: %s", problem)
        HealthFile.of(config).post(faults={}, seams=wrapping.STATE, pid=None, mode=config.options.mode)
        HealthFile.of(config).note_start(config.name, config.enforcing)
        policy_reload.load_before_start(config)


def run(opts: Mapping[str, Any]) -> None:
    config = MasterConfig.of(opts)
    earlier = HealthFile.of(config).read().get("pid")
    if earlier and not is_alive(earlier):
        HealthFile.of(config).fault("engine", f"The engine (pid {earlier}) died, and Salt has started it again.")
    HealthFile.of(config).post(pid=os.getpid(), started=time.time(), heartbeat=time.time())

    duties: dict[str, tuple[float, Callable[[], None]]] = {
        "heartbeat": (HEARTBEAT_SECONDS, lambda: _beat(config)),
        "keeper": (0.2, LedgerWriter(config).tick),
        "follower": (0.2, JobTracker(config).tick),
        "refresher": (1, policy_reload.PolicyReloader(config).tick),
        "crier": (1, policy_reload.PolicyErrorEvents(config).tick),
    }
    if config.options.postgres:
        duties["shipper"] = (0.2, PostgresWriter(config, config.options.postgres).tick)
        duties["relay"] = (0.5, ProbeRelay(config).tick)
    elif opts.get("cluster_id"):
        duties["peers"] = (0.01, ClusterSync(config).tick)  # It waits on the event bus.
    if config.options.metrics_file:
        from saltext.reconcile.engine.metrics import write_metrics

        duties["metrics"] = (min(_METRICS_SECONDS, config.options.refresh_seconds), lambda: write_metrics(config))

    # Salt 3006 answers `import tornado` with its own copy of 4.5, so only what both have is used.
    loop = tornado.ioloop.IOLoop(make_current=False)
    for name, (seconds, duty) in duties.items():
        _repeat(loop, config, name, seconds, duty)
    try:
        loop.start()
    except SystemExit:
        # Salt's signal handler. All that matters is on disk, and a duty that hangs must not hold up the master's stop.
        HealthFile.of(config).post(pid=None)
        os._exit(0)


def _repeat(
    loop: tornado.ioloop.IOLoop, config: MasterConfig, name: str, seconds: float, duty: Callable[[], None]
) -> None:
    """Run `duty` again and again, with `seconds` between the end of one run and the start of the next."""
    thread = ThreadPoolExecutor(1, name)

    def tick() -> None:
        with guarded(config.opts, name, f"running the engine's {name}"):
            duty()

    def start() -> None:
        loop.add_future(thread.submit(tick), rest)

    def rest(_: object) -> None:
        loop.call_later(seconds, start)

    loop.add_callback(start)


def _beat(config: MasterConfig) -> None:
    HealthFile.of(config).post(pid=os.getpid(), heartbeat=time.time())
    if "journal" in HealthFile.of(config).faults() and Recorder.of(config).journal.takes_writes():
        HealthFile.of(config).clear("journal")
