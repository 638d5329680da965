"""The `salt.loader` entry point. Salt calls it in every process, each time that it makes a loader."""

import logging
import os
import sys
from collections.abc import Mapping

_KINDS = ("engines", "executors", "output", "runners", "states")
_HERE = os.path.dirname(__file__)
# In a checkout the loader folders are at the top of the repository.
_ROOT = _HERE if os.path.isdir(os.path.join(_HERE, "engines")) else os.path.normpath(os.path.join(_HERE, "../../.."))
_DIRS = {kind: [os.path.join(_ROOT, kind)] for kind in _KINDS}
_DAEMON, _daemon_seen = ("salt-master", "master"), False


def loader_dirs() -> dict[str, list[str]]:
    """Gives our loader folders, and patches this process if its config turns the extension on."""
    try:
        # Salt gives an entry point no arguments, and this is the one place that all its commands pass.
        opts = sys._getframe(1).f_locals.get("opts")
        if isinstance(opts, Mapping) and _mentions_us(opts):
            from saltext.reconcile.patches.processes import patch_process

            patch_process(opts)
        if isinstance(opts, Mapping) and not _daemon_seen and (opts.get("__cli"), opts.get("__role")) == _DAEMON:
            _note_daemon(opts)
    except Exception:
        logging.getLogger(__name__).exception("reconcile: the extension failed to load. Salt's own results stand.")
    return _DIRS


def _note_daemon(opts: Mapping[str, object]) -> None:
    """A master that starts without the engine records no jobs, so no pending work may be sent after it."""
    global _daemon_seen
    _daemon_seen = True
    if "reconcile" not in str(opts.get("engines")):
        from saltext.reconcile.master import config, gaps

        gaps.note_run_without_engine(config.MasterConfig.read(opts))


def _mentions_us(opts: Mapping[str, object]) -> bool:
    """A quick test, which spares every other process the import of our code."""
    named = "reconcile" in f"{opts.get('engines')}{opts.get('module_executors')}"
    return named or bool(opts.get("reconcile_minion_side"))
