"""Turns the minion side on from the installed package, which can also judge without a master."""

import contextlib
import functools
import logging
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from saltext.reconcile.minion import bundle
from saltext.reconcile.minion.synced import job, patches
from saltext.reconcile.minion.synced.process import Copy, is_masterless
from saltext.reconcile.processes import is_alive

log = logging.getLogger(__name__)


def install_if_configured(opts: Mapping[str, object]) -> None:
    """Salt calls this for each loader that it makes, also while it is importing the modules that are to be patched."""
    if job.is_configured(opts) and hasattr(sys.modules["salt.minion"], "Minion"):
        install(opts)


def install(opts: Mapping[str, object]) -> bool:
    """A minion that has a master, and the synced code too, keeps that, since it is of the master's own release."""
    return patches.install(Copy(bundle.release(), None, _local_judge), replace=is_masterless(opts))


def _local_judge(opts: Mapping[str, Any], pillar: Mapping[str, Any]) -> Callable[[dict[str, Any]], object]:
    """It goes by the host's own pillar. The imports are here, so that a minion that has a master does without them."""
    from saltext.reconcile import sls_files
    from saltext.reconcile.judge.context import RunContext
    from saltext.reconcile.master.compound_targets import MinionData, includes
    from saltext.reconcile.minion.answers import answer
    from saltext.reconcile.model.returns import Return
    from saltext.reconcile.policy.occasion import Occasion
    from saltext.reconcile.policy.store import MASTER, PolicyStore
    from saltext.reconcile.text import brief

    store = PolicyStore(Path(opts["cachedir"]) / "reconcile" / "own-policies")
    store.offer(MASTER, pillar)
    if problems := store.problems(MASTER):
        said = brief(" ".join(problems), 1000)
        log.error("reconcile: this minion's pillar is refused, and the last good policies apply: %s", said)
    book = store.book(None)
    host = Return(opts["id"], None, daemonless=is_masterless(opts) and not _daemon_runs(opts))
    context = RunContext.reading(sls_files.library(opts), bool(opts.get("failhard")))

    own = MinionData(dict(opts.get("grains") or {}), dict(pillar))
    in_target = functools.partial(includes, nodegroups=opts.get("nodegroups") or {}, holds=own.holds)

    def judge(question: dict[str, Any]) -> object:
        failures = question["runners"]
        rules = book.on(Occasion(time.time() - question["age"], in_target))
        return answer(question, host, rules, context._replace(inner_failure=lambda _, inner: failures.get(inner.fun)))

    return judge


def _daemon_runs(opts: Mapping[str, Any]) -> bool:
    with contextlib.suppress(OSError, ValueError, KeyError):
        return is_alive(int(Path(opts["pidfile"]).read_text()))
    return False
