"""Keeps the times when jobs may have run that the ledger does not know of. No pending work is sent across one."""

import contextlib
import json
import os
import time
from pathlib import Path

import psutil

from saltext.reconcile import files
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.health import HealthFile
from saltext.reconcile.model.gaps import Gap

_KEPT = 20
# Two times that are this close belong to one start of the master.
_START_SECONDS = 0.5


def read(config: MasterConfig) -> list[Gap]:
    state, found = config.control.read(), _saved(config)
    if at := state.get("records_lost"):
        found.append(Gap(at, "the master could not write its records"))
    if lost := state.get("ledger_lost"):
        found.append(Gap(lost["at"], "the ledger was lost"))
    return found


def _saved(config: MasterConfig) -> list[Gap]:
    with contextlib.suppress(FileNotFoundError, ValueError, TypeError):
        return [Gap(*each) for each in json.loads((config.state_folder / "gaps").read_bytes())]
    return []


def add(config: MasterConfig, gap: Gap) -> None:
    try:
        files.replace(config.state_folder / "gaps", json.dumps([*_saved(config), gap][-_KEPT:]).encode())
    except OSError:
        config.control.save({"records_lost": time.time()})


def note_start(config: MasterConfig) -> None:
    """Call this when the master starts, and before the health file says so."""
    health, now = HealthFile.of(config).read(), time.time()
    if _has_run_without_us(config) or "jobs" in health.get("refused_patches", {}):
        add(config, Gap(now, "the master ran without the engine"))
    # The journal is not synced, so it survives any process, but not a power cut.
    elif health.get("pid") and health.get("heartbeat", now) < psutil.boot_time():
        add(config, Gap(now, "the master's host went down, which may have cost the last records"))
    if (heartbeat := health.get("heartbeat", 0)) > now + _START_SECONDS:
        add(config, Gap.of_clock(heartbeat, now))


def _has_run_without_us(config: MasterConfig) -> bool:
    """Each time that a master starts, Salt unlinks the key of its clients and writes another.

    We keep a second link to that file. Its time of change then says when a master first started after our last run.
    """
    link, key = config.folder / "last-start", Path(config.opts["cachedir"], f".{config.opts.get('user')}_key")
    has_run = False
    with contextlib.suppress(OSError):
        stat = link.stat()
        has_run = stat.st_nlink == 1 and stat.st_ctime < key.stat().st_mtime - _START_SECONDS
        link.unlink()
    with contextlib.suppress(OSError):
        files.make_folder(link.parent)
        os.link(key, link)
    return has_run
