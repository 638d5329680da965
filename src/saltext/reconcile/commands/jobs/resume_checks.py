"""Finds out whether resuming an orchestration could run work twice, or build on work that was undone."""

import time
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from saltext.reconcile.commands.jobs.rerun import ask, drop_catch_up
from saltext.reconcile.commands.jobs.resume_rollouts import catching_up
from saltext.reconcile.ledger.records import RETURNED, RecordedJob
from saltext.reconcile.master import other_masters
from saltext.reconcile.model.errors import CommandError
from saltext.reconcile.model.status import SILENT
from saltext.reconcile.model.step_records import Claim
from saltext.reconcile.orchestration.earlier_runs import PastStep, Path, Progress, claims
from saltext.reconcile.probes.asking import Answer
from saltext.reconcile.processes import is_alive
from saltext.reconcile.storage.lookup import Lookup
from saltext.reconcile.text import brief, listing

# Another master's resume is in the shared ledger within this many seconds, if it started at all.
_STARTING_SECONDS = 300
# A `salt.runner` step that calls one of these has no minions of its own, so it cannot leave out those that passed.
_PUBLISHING = ("reconcile.run", "reconcile.rollout", "reconcile.rerun")


@dataclass
class Findings:
    # The resume goes ahead whatever the refusals.
    forced: bool = False
    # Each is a sentence that says why it takes `force`.
    refusals: list[str] = field(default_factory=list)
    # By a run's jid and a step's key, these are the return events that came after the step had ended.
    late: dict[tuple[str, str], dict[str, dict[str, Any]]] = field(default_factory=dict)
    # This says how often the orchestration, and each nested one that failed, has been resumed.
    times_resumed: dict[str, int] = field(default_factory=dict)


def inspect_runs(lookup: Lookup, progress: Progress, forced: bool = False) -> Findings:
    """Raises CommandError for what `force` does not overrule."""
    found = Findings(forced)
    _inspect_run(lookup, progress, (), found)
    if gaps := " ".join(lookup.reader.gaps.values()):
        raise CommandError(f"Job {progress.jid} is not resumed while a part of the ledger cannot be read. {gaps}", 1)
    return found


def refuse_while_running(lookup: Lookup, recorded: RecordedJob) -> None:
    if _is_running(lookup, recorded):
        jid = recorded.jid
        raise CommandError(f"Job {jid} is still running. Wait for it: salt-run reconcile.lookup_jid {jid} wait=300", 1)


def _is_running(lookup: Lookup, recorded: RecordedJob) -> bool:
    info = recorded.info
    if recorded.current() or _has_lost_its_master(lookup, recorded):
        return False
    return info.master != lookup.config.name or is_alive(info.pid)


def _has_lost_its_master(lookup: Lookup, recorded: RecordedJob) -> bool:
    """Tell whether it has no result, and began on another master that has not been heard from for minutes."""
    config, master = lookup.config, recorded.info.master
    if recorded.current() or master == config.name:
        return False
    last = max((note.at for note in recorded.notes.values()), default=recorded.started)
    return time.time() > last + other_masters.GONE_SECONDS and master not in other_masters.last_known(config)


def _is_under_way(lookup: Lookup, claim: Claim, successor: RecordedJob | None) -> bool:
    if successor is not None:
        return _is_running(lookup, successor)
    here = claim.master == lookup.config.name
    return time.time() < claim.at + _STARTING_SECONDS and (not here or is_alive(claim.pid))


def _inspect_run(lookup: Lookup, progress: Progress, path: Path, found: Findings) -> None:
    found.refusals += [f"The ledger no longer has job {jid}, so its steps would run again." for jid in progress.lost]
    recorded = lookup.reader.job(progress.jid)
    if recorded is None:
        return
    refuse_while_running(lookup, recorded)
    if _has_lost_its_master(lookup, recorded):
        found.refusals.append(
            f"Job {recorded.jid} has no result, and its master {brief(recorded.info.master, 60)} is no longer heard "
            "from. Make sure that it is not still running there."
        )
    earlier = claims(recorded)
    found.times_resumed[progress.jid] = len(earlier)
    for claim in earlier:
        successor = lookup.reader.job(claim.jid)
        if _is_under_way(lookup, claim, successor):
            raise CommandError(
                f"Job {progress.jid} is being resumed as job {claim.jid}, so it is not resumed twice. "
                f"Follow that with: salt-run reconcile.lookup_jid {claim.jid} wait=300",
                1,
            )
        if successor is not None and not path:
            found.refusals.append(f"It was resumed before, as job {claim.jid}. If that failed, resume it instead.")

    for step in progress.steps.values():
        name = f"Step {brief(' > '.join((*path, step.began.id)), 200)}"
        refusals = _inspect_step(lookup, step, name, found)
        if step.jid == progress.jid:  # Whoever resumed an earlier run has accepted what was wrong with it.
            found.refusals += refusals
        if step.nested and (not step.passed or step.nested.start):
            _inspect_run(lookup, step.nested, (*path, step.began.id), found)


def _inspect_step(lookup: Lookup, step: PastStep, name: str, found: Findings) -> list[str]:
    if step.began.rollback and (step.ended is None or step.ended.ran):
        return [f"{name} ran because of onfail, and may have undone earlier steps. start=STEP runs those again."]
    if step.passed or step.nested or step.began.gate:
        return []
    if step.ended is None:
        return [f"{name} was still going when the orchestration ended, so its work may be done or under way."]
    waiting = catching_up(lookup, step)
    for job in waiting if found.forced else ():
        drop_catch_up(lookup, job)
    causes = _inspect_minions(lookup, step, found)
    refusals = [f"{name}: {listing(minions)} {cause}." for cause, minions in causes.items()]
    refusals += [
        f"{name} still waits to catch up minions, which could get the job twice. "
        f"End that with: salt-run reconcile.cancel {job.jid}."
        for job in waiting
    ]
    if step.runner in _PUBLISHING:
        refusals.append(
            f"{name} calls {step.runner}, which would send its job again to the minions that passed too. "
            "Make it a reconcile.rollout step, which resumes only on the others."
        )
    if step.ended.status == "crashed" and not causes:
        refusals.append(f"{name} crashed, and may have done part of its work.")
    return refusals


def _inspect_minions(lookup: Lookup, step: PastStep, found: Findings) -> dict[str, list[str]]:
    """Give the minions that the step cannot safely be sent to again, by cause. Late returns go into `found`."""
    silent = {minion for minion, result in step.minions.items() if result.status in SILENT}
    jobs = [job for jid in step.jids if silent and (job := lookup.job(jid)) and not job.info.ssh]
    # Of a step's tries and batches, the last job that was sent to a minion counts.
    sent = {minion: job for job in jobs for minion, at in job.targets().items() if at and minion in silent}
    unheard = {minion: job.jid for minion, job in sent.items() if not _has_returned(job, minion)}
    answers = ask(lookup, jobs[-1], unheard, twice=True) if unheard else {}

    causes: dict[str, list[str]] = defaultdict(list)
    crashed = "crashed, and may have done part of the work"
    causes[crashed] = [minion for minion, result in step.minions.items() if result.status == "crashed"]
    for jid in dict.fromkeys(job.jid for job in sent.values()):
        job = lookup.require(jid)  # A return may have come while the minions were asked.
        minions = [minion for minion in sent if sent[minion].jid == jid]
        rows, returns, begun = job.current(), lookup.returns(job, minions, raw=True), job.applied_states()
        for minion in minions:
            status = rows[minion].status if minion in rows else None
            if ret := returns.get(minion):
                event = {"id": minion, "fun": ret.fun, "fun_args": ret.args, "return": ret.value, "out": ret.out}
                late = found.late.setdefault((step.jid, step.began.key), {})
                late[minion] = {**event, "retcode": ret.retcode, "success": ret.success}
                causes[crashed] += [minion] * (status == "crashed")
            elif _has_returned(job, minion):
                causes[f"returned late for job {jid}, and that return is no longer kept"].append(minion)
            elif answers.get(minion) is not Answer.ABSENT_TWICE:
                working = answers.get(minion) is Answer.WORKING
                causes[f"{'still works on' if working else 'may still hold'} job {jid}"].append(minion)
            elif "lost" in (status, step.minions[minion].status) or job.seen_working(minion) or minion in begun:
                causes[f"sent no return for job {jid}, and may have done the work"].append(minion)
    if unknown := [m for m in sorted(silent - sent.keys()) if step.minions[m].status != "offline"]:
        causes["sent no return, and may have done the work"] = unknown
    return {cause: minions for cause, minions in causes.items() if minions}


def _has_returned(job: RecordedJob, minion: str) -> bool:
    return any((minion, phase) in job.rows for phase in range(RETURNED, RETURNED + 3))
