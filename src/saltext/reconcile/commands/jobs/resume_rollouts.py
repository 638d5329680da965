"""What `resume` owes to a step that was a rollout: the check that it never ran, and an end to its catch-up."""

import time
from collections.abc import Collection, Mapping
from typing import Any

from msgspec.structs import replace

from saltext.reconcile.commands.jobs.pace import read_pace
from saltext.reconcile.commands.jobs.rollout import as_rollout
from saltext.reconcile.commands.jobs.run import Request, run
from saltext.reconcile.ledger import rollouts
from saltext.reconcile.ledger.records import RecordedJob
from saltext.reconcile.model.rollout import Work
from saltext.reconcile.orchestration.earlier_runs import PastStep
from saltext.reconcile.sending.checks import read_results
from saltext.reconcile.storage.lookup import Lookup


def _rollouts_of(lookup: Lookup, step: PastStep) -> list[RecordedJob]:
    return [job for jid in step.jids if (job := lookup.job(jid)) and job.rollout]


def catching_up(lookup: Lookup, step: PastStep) -> list[RecordedJob]:
    """List the step's rollouts that would still send the job to a minion that comes back."""
    jobs = _rollouts_of(lookup, step)
    return [job for job in jobs if job.rollout and rollouts.summarize(job, job.rollout, time.time()).catch_up]


def failing_the_check(
    lookup: Lookup, user: str, low: Mapping[str, Any], step: PastStep, minions: Collection[str]
) -> set[str]:
    """The work has passed on these minions. Run the check on those that have not passed it, and give those that fail.

    A rollout that halts sends no more checks, and one that has ended checks no late return.
    """
    results = {m: why for job in _rollouts_of(lookup, step) if job.rollout for m, why in job.rollout.checked.items()}
    unchecked = sorted(minion for minion in minions if results.get(minion) != "")
    if not unchecked:
        return set()
    pace = read_pace(check=low["check"], fail_on=low.get("fail_on"))
    work = as_rollout(lookup.config, Request(Work(unchecked, pace.check, [], "list")), pace, low.get("check_arg")).work
    recorded, _ = run(lookup, Request(replace(work, args=work.check_args)), user, None)
    passed = {minion for minion, why in read_results(lookup, recorded, unchecked, pace).items() if why is None}
    return set(unchecked) - passed
