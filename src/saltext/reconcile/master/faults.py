"""Keeps a fault of ours away from Salt, and reports it in the log and in `reconcile.status`."""

import contextlib
import logging
from collections.abc import Iterator, Mapping

from saltext.reconcile.options import engine_config

log = logging.getLogger(__name__)


@contextlib.contextmanager
def guarded(opts: Mapping[str, object], name: str, doing: str) -> Iterator[None]:
    """Report any exception that the block raises, and carry on."""
    try:
        yield
    except Exception as error:
        report(opts, name, doing, error)


def report(opts: Mapping[str, object], name: str, doing: str, error: Exception) -> None:
    """Call this while handling `error`. A minion has no health file, and only logs it."""
    try:
        message = (
            f"A fault while {doing}: {type(error).__name__}: {error}. Salt's own result stands. "
            "The log has the traceback."
        )
        if engine_config(opts) is None:
            log.exception("reconcile: %s", message)
        else:
            from saltext.reconcile.master.config import MasterConfig
            from saltext.reconcile.master.health import HealthFile

            HealthFile.of(MasterConfig.of(opts)).fault(name, message, trace=True)
    except Exception:
        log.exception("reconcile: a fault while %s", doing)
