"""Finds the minions that a newer run of a rollout's job has reached, and which its catch-up would set back."""

from collections.abc import Collection
from typing import NamedTuple

from saltext.reconcile.ledger import rollouts
from saltext.reconcile.ledger.database import Filter
from saltext.reconcile.ledger.reader import Reader
from saltext.reconcile.ledger.records import DRY_RUN, RecordedJob
from saltext.reconcile.model.rollout import Due


class NewerRuns(NamedTuple):
    # This gives the jid of the newer run for each minion that one has reached.
    reached: dict[str, str]
    # A newer run is on its way to these minions.
    pending: set[str]


def newer_runs(reader: Reader, job: RecordedJob, args_key: str, minions: Collection[str]) -> NewerRuns:
    """Arguments are compared as the gate compares them."""
    # A job with no verdict yet is found among the unsettled ones, which are read first in case it settles meanwhile.
    unsettled = reader.list_jobs(Filter(since=job.started, fun=job.fun, statuses=("running",), limit=1000))
    received = reader.latest(list(minions), job.fun, args_key, job.started)
    jids = {each.jid for each in unsettled} | {each.jid for some in received.values() for each in some}
    found = NewerRuns({}, set())
    for jid in jids - {job.jid, *job.retries}:
        other = reader.job(jid)
        if other and (rollout := rollouts.part_of(other)):
            other = reader.job(rollout)
        if not other or other.args_key != args_key or other.started <= job.started:
            continue
        rows, targets = other.verdicts(), other.targets()
        due = rollouts.Standing(other, other.rollout).due if other.rollout else {}
        for minion in minions:
            row = rows.get(minion)
            if row is None or row.status == "running" or due.get(minion) is Due.CATCH_UP:
                found.pending.update([minion] * (minion in targets))
            elif not row.flags & DRY_RUN and (row.status not in ("offline", "busy") or other.seen_working(minion)):
                found.reached[minion] = other.jid
    return found
