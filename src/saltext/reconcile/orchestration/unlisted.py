"""Waits for the minions that run a step though the master's cache did not list them. Salt's client does not."""

import time
from collections.abc import Collection

from saltext.reconcile.ledger.records import RETURNED, RecordedJob
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.model.returns import Return
from saltext.reconcile.model.status import Verdict
from saltext.reconcile.storage.lookup import Lookup

_POLL_SECONDS = 0.2
_NOT_KEPT = Verdict("lost", reason="It returned after Salt had stopped waiting, and that return is not kept.")


def as_event(ret: Return) -> dict[str, object]:
    """Give a stored return as the event that Salt's client would have seen."""
    event = {"id": ret.minion, "fun": ret.fun, "fun_args": ret.args, "return": ret.value, "out": ret.out}
    return {**event, "retcode": ret.retcode, "success": ret.success}


def await_unlisted(
    config: MasterConfig, jid: str, listed: Collection[str]
) -> tuple[dict[str, dict[str, object]], dict[str, Verdict]]:
    """Give the returns of the other minions that the engine expects, and a verdict on each that has sent none."""
    with Lookup(config) as lookup:
        job = lookup.job(jid)
        while job and _is_open(job, listed) and lookup.health.engine_alive() and not lookup.reader.gaps:
            time.sleep(_POLL_SECONDS)
            job = lookup.job(jid)
        if job is None:
            return {}, {}
        rows = {minion: row for minion, row in job.verdicts().items() if minion not in listed}
        returns = lookup.returns(job, rows, raw=True)
        silent = {m: _NOT_KEPT if row.phase >= RETURNED else row.verdict for m, row in rows.items() if m not in returns}
        return {minion: as_event(ret) for minion, ret in returns.items()}, silent


def _is_open(job: RecordedJob, listed: Collection[str]) -> bool:
    rows, others = job.verdicts(), (minion for minion in job.targets() if minion not in listed)
    return job.awaits_targets or any(minion not in rows or rows[minion].status == "running" for minion in others)
