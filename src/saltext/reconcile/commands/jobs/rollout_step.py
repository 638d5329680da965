"""The state `reconcile.rollout`: a rollout as a step of an orchestration."""

from typing import NamedTuple

from saltext.reconcile.commands.jobs.run import Request, make_plan, run
from saltext.reconcile.storage.lookup import Lookup
from saltext.reconcile.text import listing


class StepAnswer(NamedTuple):
    result: bool | None
    changes: dict[str, object]
    comment: str
    jid: str | None = None


def preview(lookup: Lookup, request: Request) -> StepAnswer:
    plan, _ = make_plan(lookup, request)
    waves = "; then ".join(listing(wave) for wave in plan.waves)
    return StepAnswer(None, {}, f"{request.work.fun} would be sent to {waves}.")


def roll_out(lookup: Lookup, request: Request, user: str | None, timeout: float | None) -> StepAnswer:
    """As with Salt's own steps, a state run has changes if a minion had any, and another function if it ran."""
    _, job = run(lookup, request, user, timeout)
    ran = any(each.returned and each.status != "busy" for each in job.minions.values())
    changed = job.changed if job.function.startswith("state.") else ran
    comment = " ".join(filter(None, [f"Rollout {job.jid} is {job.status}.", job.reason, *job.notes, *request.notes]))
    return StepAnswer(job.retcode == 0, {"jid": job.jid, "summary": job.summary} if changed else {}, comment, job.jid)
