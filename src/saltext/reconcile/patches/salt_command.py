"""`salt`, which exits 0 for a job that it could not publish, and with `--static` or `-b` for one that failed."""

import sys
from collections.abc import Callable
from typing import Any

from saltext.reconcile.patches import batches


def output_ret(original: Callable[..., object], self: Any, ret: Any, out: Any, retcode: Any = 0) -> None:
    """Text in place of returns is the message of an exception, such as a refusal by the master."""
    original(self, ret, out, retcode)
    if isinstance(ret, str) and retcode:
        sys.exit(1)


def run_batch(original: Callable[..., object], self: Any) -> None:
    from saltext.reconcile.text import listing

    run = batches.BatchRun()
    batches.CURRENT.set(run)
    try:
        original(self)
    except SystemExit as stop:
        if stop.code:
            raise
    if not run.started:
        return
    if silent := {*run.alive, *run.skipped, *run.no_key} - run.retcodes.keys():
        sys.exit(f"ERROR: Minions did not return: {listing(silent, 20)}")
    if any(map(_failed, run.retcodes.values())):
        sys.exit("ERROR: Minions returned with non-zero exit code")


def _failed(retcode: Any) -> bool:
    return any(retcode.values() if isinstance(retcode, dict) else retcode if isinstance(retcode, list) else [retcode])
