"""The state `reconcile.rollout`: a rollout as a step of an orchestration."""

import contextlib
from typing import NamedTuple

from saltext.reconcile.commands.sending import resume_rollout
from saltext.reconcile.commands.sending.request import SendRequest
from saltext.reconcile.commands.sending.run import run
from saltext.reconcile.commands.sending.starting import make_plan
from saltext.reconcile.commands.sending.targets import NoMatchError, find_targets
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.patches import runners
from saltext.reconcile.storage.lookup import Lookup
from saltext.reconcile.text import listing

# These runners render an SLS from the file server. The other two take their steps from the caller.
_FROM_FILES = ("runner.state.orchestrate", "runner.state.orch", "runner.state.sls")


class StepAnswer(NamedTuple):
    result: bool | None
    changes: dict[str, object]
    comment: str
    jid: str | None = None


def is_from_file_server(config: MasterConfig) -> bool:
    """Whoever may write the master's SLS files has chosen such a step, and Salt has let the caller run them."""
    return runners.current_orchestration() is not None and runners.current_job(config).fun in _FROM_FILES


def preview(lookup: Lookup, request: SendRequest) -> StepAnswer:
    plan, _ = make_plan(lookup, request)
    waves = "; then ".join(listing(wave) for wave in plan.waves)
    return StepAnswer(None, {}, f"{request.work.fun} would be sent to {waves}.")


def roll_out(lookup: Lookup, request: SendRequest, caller: tuple[str, bool], timeout: float | None) -> StepAnswer:
    """As with Salt's own steps, a state run has changes if a minion had any, and another function if it ran."""
    orchestration = runners.current_orchestration()
    if orchestration and (earlier := orchestration.earlier_rollout):
        request = _going_on(lookup, request, *earlier)
    _, job = run(lookup, request, caller, timeout)
    ran = any(each.returned and each.status != "busy" for each in job.minions.values())
    changed = job.changed if job.function.startswith("state.") else ran
    comment = " ".join(filter(None, [f"Rollout {job.jid} is {job.status}.", job.reason, *job.notes, *request.notes]))
    return StepAnswer(job.retcode == 0, {"jid": job.jid, "summary": job.summary} if changed else {}, comment, job.jid)


def _going_on(lookup: Lookup, request: SendRequest, jid: str, force: bool) -> SendRequest:
    """The orchestration is being resumed. Minions that the target has come to match join the last wave."""
    earlier, matching = resume_rollout.read_resumable(lookup, lookup.require(jid)), list[str]()
    with contextlib.suppress(NoMatchError):
        matching = find_targets(lookup, request.work).minions
    known = earlier.jobs[-1].verdicts()
    return resume_rollout.resumed(lookup, earlier, request, (), force, [m for m in matching if m not in known])
