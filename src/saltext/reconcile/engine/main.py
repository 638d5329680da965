"""Starts the engine, and lists its tasks."""

import functools
import logging
import os
import time
from collections.abc import Mapping

from saltext.reconcile import __version__
from saltext.reconcile.engine import policy_reload
from saltext.reconcile.engine.history import HistoryWriter
from saltext.reconcile.engine.job_tracker import JobTracker
from saltext.reconcile.engine.postgres_writer import PostgresWriter
from saltext.reconcile.engine.probe_relay import ProbeRelay
from saltext.reconcile.engine.rollouts import Rollouts
from saltext.reconcile.engine.sls_index import SlsIndexer
from saltext.reconcile.engine.tasks import Task, run_forever
from saltext.reconcile.master import gaps
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.faults import guarded
from saltext.reconcile.master.health import HEARTBEAT_SECONDS, HealthFile
from saltext.reconcile.master.judging import MasterJudge, policy_store
from saltext.reconcile.master.own_files import state_folder
from saltext.reconcile.patches.processes import patch_master_daemon
from saltext.reconcile.processes import is_alive
from saltext.reconcile.storage.ledger_writer import LedgerWriter
from saltext.reconcile.storage.recorder import Recorder

log = logging.getLogger(__name__)

_METRICS_SECONDS = 15
_prepared = False


def prepare(opts: Mapping[str, object]) -> None:
    """This runs in the master's first process, before it forks its workers. It never raises."""
    global _prepared
    if _prepared:
        return
    _prepared = True
    with guarded(opts, "start", "starting"):
        unmoved = _move_state(MasterConfig.read(opts))
        refused = patch_master_daemon(opts)
        config = MasterConfig.of(opts)
        for problem in config.options.problems:
            log.error("reconcile: %s", problem)
        health = HealthFile.of(config)
        mode = config.options.mode
        gaps.note_start(config)
        health.save({"faults": {}, "refused_patches": refused, "pid": None, "mode": mode, "version": __version__})
        health.save({"master_started": time.time()})
        if unmoved:
            health.fault("state-folder", unmoved, lasting=True)
        config.control.note_start(config.name, config.enforcing)
        policy_reload.load_before_start(config, policy_store(config))
        MasterJudge.of(config).rulebooks(None)  # Every worker inherits the compiled rules.


def _move_state(config: MasterConfig) -> str | None:
    """Gives the problem, if the files must stay in the cache."""
    try:
        state_folder.move(config.folder, config.state_home, config.options.ledger)
    except OSError as error:
        return (
            f"The ledger stays in {config.folder}, where clearing Salt's cache would delete it: {error}. "
            f"Stop the master, and move what that folder holds to {config.state_home}."
        )
    return None


def run(opts: Mapping[str, object]) -> None:
    config = MasterConfig.of(opts)
    health = HealthFile.of(config)
    earlier = health.read().get("pid")
    if earlier and not is_alive(earlier):
        health.fault(
            "engine", f"The engine (pid {earlier}) died, and Salt has started it again. The master's log may say why."
        )
    health.save({"pid": os.getpid(), "started": time.time(), "heartbeat": time.time()})

    try:
        run_forever(config, _tasks(config, health))
    except SystemExit:
        # Salt's signal handler raised it. All that matters is on disk, and a task that hangs must not delay the stop.
        health.save({"pid": None})
        os._exit(0)


def _tasks(config: MasterConfig, health: HealthFile) -> dict[str, Task]:
    options, policies = config.options, policy_store(config)
    # Other masters' records reach this one's jobs without passing through its journal.
    tasks = {
        "heartbeat": Task(functools.partial(_heartbeat, health, Recorder.of(config)), HEARTBEAT_SECONDS, sleep=5),
        "ledger writer": Task(LedgerWriter(config).tick, 0.2, sleep=5),
        "job tracker": Task(JobTracker(config).tick, 0.2, sleep=0 if options.postgres else 5),
        "history writer": HistoryWriter(config).task(),
        "rollouts": Task(Rollouts(config).tick, 0.2, sleep=5),
        "SLS indexer": SlsIndexer(config).task(),
        "policy reloader": Task(policy_reload.PolicyReloader(config, policies).tick, min(options.refresh_seconds, 5)),
        "policy error events": Task(policy_reload.PolicyErrorEvents(config, policies).tick, 1, sleep=2),
    }
    if options.postgres:
        tasks["PostgreSQL writer"] = Task(PostgresWriter(config, options.postgres).tick, 0.2)
        tasks["probe relay"] = Task(ProbeRelay(config).tick, 0.5)
    if options.fleet_page:
        from saltext.reconcile.engine.fleet_page import FleetPage

        tasks["fleet page"] = FleetPage(config).task()
    if options.metrics_file:
        from saltext.reconcile.engine.metrics import write_metrics

        tasks["metrics"] = Task(
            functools.partial(write_metrics, config), min(_METRICS_SECONDS, options.refresh_seconds)
        )
    return tasks


def _heartbeat(health: HealthFile, recorder: Recorder) -> None:
    health.save({"pid": os.getpid(), "heartbeat": time.time()})
    health.flush()
    if "journal" in health.faults() and recorder.journal.takes_writes():
        health.clear("journal")
