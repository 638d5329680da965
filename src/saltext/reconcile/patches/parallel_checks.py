"""Runs the `check_cmd` of a `parallel` state once the state has finished.

Salt runs it as soon as the state's process has started, and then overwrites the answer with the state's own result.
"""

import inspect
import multiprocessing
from collections.abc import Callable, Mapping
from typing import Any

from saltext.reconcile.master.faults import guarded
from saltext.reconcile.patches.minion import current_job

RULE = "parallel-check"


def call_parallel(
    original: Callable[..., object], engine: Any, cdata: Any, low: Any, *args: Any, **kwargs: Any
) -> object:
    """Decide, before the state's process starts, that this process will run the check."""
    with guarded(engine.opts, "minion", f"reading the check_cmd of {low.get('__id__')}"):
        # A process that is spawned and not forked has none of these patches.
        forks = multiprocessing.get_start_method() != "spawn"
        job = current_job() if "check_cmd" in low and forks and not engine.opts.get("test") else None
        if job and job.applies_or_audits(RULE) and not _takes_check_cmd(engine, low):
            engine.reconcile_parallel = {*getattr(engine, "reconcile_parallel", ()), _tag(low)}
    return original(engine, cdata, low, *args, **kwargs)


def run_check_cmd(original: Callable[..., object], engine: Any, low: Mapping[str, Any]) -> object:
    """Leave out Salt's early run, so that the command runs only once."""
    return {} if _is_ours(engine, low) and not low.get("reconcile_finished") else original(engine, low)


def check_fails(engine: Any, low: Mapping[str, Any]) -> bool:
    """Call this in the state's own process, after the state."""
    if not _is_ours(engine, low):
        return False
    commands = low["check_cmd"] if isinstance(low["check_cmd"], str) else list(low["check_cmd"])
    return not engine._run_check_cmd({**low, "check_cmd": commands, "reconcile_finished": True})["result"]


def _is_ours(engine: Any, low: Mapping[str, Any]) -> bool:
    return "check_cmd" in low and _tag(low) in getattr(engine, "reconcile_parallel", ())


def _tag(low: Mapping[str, Any]) -> tuple[str, ...]:
    return tuple(str(low.get(key)) for key in ("state", "__id__", "name", "fun"))


def _takes_check_cmd(engine: Any, low: Mapping[str, Any]) -> bool:
    """A state such as `file.managed` runs its `check_cmd` itself, on a temporary file."""
    function = engine.states[f"{low['state']}.{low['fun']}"]
    return (
        f"{low['state']}.mod_run_check_cmd" in engine.states and "check_cmd" in inspect.signature(function).parameters
    )
