"""The engine process. Each task has a thread of its own, so that one that hangs holds up no other."""

import functools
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
from saltext.reconcile.master.judging import policy_store
from saltext.reconcile.master.ledger_writer import LedgerWriter
from saltext.reconcile.master.recorder import Recorder
from saltext.reconcile.patches.processes import patch_master_daemon, refused_features
from saltext.reconcile.processes import is_alive

log = logging.getLogger(__name__)

_METRICS_SECONDS = 15
_prepared = False


def prepare(opts: Mapping[str, Any]) -> None:
    """This runs in the master's first process, before it forks its workers. It never raises."""
    global _prepared
    if _prepared:
        return
    _prepared = True
    with guarded(opts, "start", "starting"):
        patch_master_daemon()
        config = MasterConfig.of(opts)
        for problem in config.options.problems:
            log.error("reconcile: %s", problem)
        health = HealthFile.of(config)
        refused = refused_features(config.options)
        health.save({"faults": {}, "refused_patches": refused, "pid": None, "mode": config.options.mode})
        health.note_start(config.name, config.enforcing)
        policy_reload.load_before_start(config, policy_store(config))


def run(opts: Mapping[str, Any]) -> None:
    config = MasterConfig.of(opts)
    health = HealthFile.of(config)
    earlier = health.read().get("pid")
    if earlier and not is_alive(earlier):
        health.fault("engine", f"The engine (pid {earlier}) died, and Salt has started it again.")
    health.save({"pid": os.getpid(), "started": time.time(), "heartbeat": time.time()})

    # Salt 3006 answers `import tornado` with its own copy of 4.5, so only what both versions have is used.
    loop = tornado.ioloop.IOLoop(make_current=False)
    for name, (seconds, task) in _tasks(config, health).items():
        _repeat(loop, config, name, seconds, task)
    try:
        loop.start()
    except SystemExit:
        # Salt's signal handler raised it. All that matters is on disk, and a task that hangs must not delay the stop.
        health.save({"pid": None})
        os._exit(0)


def _tasks(config: MasterConfig, health: HealthFile) -> dict[str, tuple[float, Callable[[], None]]]:
    """Each task by name, with the seconds that it rests between runs."""
    options, policies = config.options, policy_store(config)
    tasks: dict[str, tuple[float, Callable[[], None]]] = {
        "heartbeat": (HEARTBEAT_SECONDS, functools.partial(_heartbeat, health, Recorder.of(config))),
        "ledger writer": (0.2, LedgerWriter(config).tick),
        "job tracker": (0.2, JobTracker(config).tick),
        "policy reloader": (1, policy_reload.PolicyReloader(config, policies).tick),
        "policy error events": (1, policy_reload.PolicyErrorEvents(config, policies).tick),
    }
    if options.postgres:
        tasks["PostgreSQL writer"] = (0.2, PostgresWriter(config, options.postgres).tick)
        tasks["probe relay"] = (0.5, ProbeRelay(config).tick)
    elif config.opts.get("cluster_id"):
        tasks["cluster sync"] = (0.01, ClusterSync(config).tick)  # It waits on the event bus.
    if options.metrics_file:
        from saltext.reconcile.engine.metrics import write_metrics

        tasks["metrics"] = (min(_METRICS_SECONDS, options.refresh_seconds), functools.partial(write_metrics, config))
    return tasks


def _repeat(
    loop: tornado.ioloop.IOLoop, config: MasterConfig, name: str, seconds: float, task: Callable[[], None]
) -> None:
    """Run `task` again and again, with `seconds` between the end of one run and the start of the next."""
    thread = ThreadPoolExecutor(1, name)

    def tick() -> None:
        with guarded(config.opts, name, f"running the engine's {name}"):
            task()

    def start() -> None:
        loop.add_future(thread.submit(tick), rest)

    def rest(_: object) -> None:
        loop.call_later(seconds, start)

    loop.add_callback(start)


def _heartbeat(health: HealthFile, recorder: Recorder) -> None:
    health.save({"pid": os.getpid(), "heartbeat": time.time()})
    if "journal" in health.faults() and recorder.journal.takes_writes():
        health.clear("journal")
