"""Keeps the times when jobs may have run that the ledger does not know of. No pending work is sent across one."""

import contextlib
import json
import time
from pathlib import Path

import psutil

from saltext.reconcile import files
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.health import HealthFile
from saltext.reconcile.model.gaps import CLOCK_SET_BACK, Gap

_KEPT = 20
_RUNS_WITHOUT = "the master was started without the engine"
# The last heartbeat of an engine may be this much older than the end of its master.
_HEARTBEAT_LAG = 20


def read(config: MasterConfig) -> list[Gap]:
    state, found = config.control.read(), _saved(config)
    if at := state.get("records_lost"):
        found.append(Gap(at, "the master could not write its records"))
    if lost := state.get("ledger_lost"):
        found.append(Gap(lost["at"], "the ledger was lost"))
    return found


def without_the_clocks(config: MasterConfig) -> list[Gap]:
    """This is for readers that cope with a clock that was set back, whose gap would last until it had caught up."""
    return [gap for gap in read(config) if gap.why != CLOCK_SET_BACK]


def _saved(config: MasterConfig) -> list[Gap]:
    with contextlib.suppress(FileNotFoundError, ValueError, TypeError):
        return [Gap(*each) for each in json.loads((config.state_folder / "gaps").read_bytes())]
    return []


def add(config: MasterConfig, gap: Gap) -> None:
    try:
        files.replace(config.state_folder / "gaps", json.dumps([*_saved(config), gap][-_KEPT:]).encode())
    except OSError:
        config.control.save({"records_lost": time.time()})


def note_run_without_engine(config: MasterConfig) -> None:
    """Call this when a master starts that does not list the engine. It writes nothing where the engine never ran."""
    if _has_records(config):
        add(config, Gap(time.time(), _RUNS_WITHOUT))


def note_start(config: MasterConfig) -> None:
    """Call this when the master starts with the engine, and before the health file says so."""
    health, now = HealthFile.of(config).read(), time.time()
    heartbeat, is_open = health.get("heartbeat", now), any(gap.why == _RUNS_WITHOUT for gap in _saved(config)[-1:])
    if (
        is_open
        or not _has_records(config)
        or "jobs" in health.get("refused_patches", {})
        or _ran_after(config, heartbeat)
    ):
        add(config, Gap(now, "the master ran without the engine"))
    # The journal is not synced, so it survives any process, but not a power cut.
    elif health.get("pid") and heartbeat < psutil.boot_time():
        add(config, Gap(now, "the master's host went down, which may have cost the last records"))
    if heartbeat > now + 1:
        add(config, Gap.of_clock(heartbeat, now))


def _has_records(config: MasterConfig) -> bool:
    return (config.state_folder / "journal").is_dir()


def _ran_after(config: MasterConfig, heartbeat: float) -> bool:
    """Even a master that lacks the package leaves a trace, since its file server writes a list each minute."""
    lists = (Path(config.opts["cachedir"], name) for name in ("roots/mtime_map", "gitfs/envs.p"))
    return any(path.exists() and path.stat().st_mtime > heartbeat + _HEARTBEAT_LAG for path in lists)
