"""Finds out whether resuming an orchestration could break a rule of sending, or build on work that was undone."""

import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from saltext.reconcile.commands.sending import resume_rollout
from saltext.reconcile.commands.sending.cancel import cancel
from saltext.reconcile.ledger.records import RecordedJob
from saltext.reconcile.master import digests, gaps, other_masters
from saltext.reconcile.model.errors import CommandError
from saltext.reconcile.model.gaps import first_since
from saltext.reconcile.model.rollout import Work
from saltext.reconcile.model.status import SILENT
from saltext.reconcile.model.step_records import Claim
from saltext.reconcile.orchestration import inputs
from saltext.reconcile.orchestration.earlier_runs import EarlierRuns, PastStep, Path
from saltext.reconcile.orchestration.unlisted import as_event
from saltext.reconcile.processes import is_alive
from saltext.reconcile.sending import claims, publishing, rules
from saltext.reconcile.sending.earlier_sends import claims_on, read_chain
from saltext.reconcile.sending.newer_work import kind_of, newer_jobs
from saltext.reconcile.sending.review import Review, by_reason, review
from saltext.reconcile.sending.rules import LastSend, SendingRule
from saltext.reconcile.storage.lookup import Lookup
from saltext.reconcile.text import brief, listing

# A `salt.runner` step that calls one of these has no minions of its own, so it cannot leave out those that passed.
_PUBLISHING = ("reconcile.run", "reconcile.rollout", "reconcile.rerun")


@dataclass
class Findings:
    # The resume goes ahead whatever the refusals.
    forced: bool = False
    # These are the jids of the earlier runs, and of the jobs that their steps started. None of them is newer work.
    own: set[str] = field(default_factory=set)
    # Each is a sentence that says why it takes `force`.
    refusals: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # By a run's jid and a step's key, these are the return events that came after the step had ended.
    late: dict[tuple[str, str], dict[str, dict[str, Any]]] = field(default_factory=dict)
    # By the same, this is the jid of the rollout that the step goes on from.
    rollouts: dict[tuple[str, str], str] = field(default_factory=dict)
    # This says how often the orchestration, and each nested one that failed, has been resumed.
    times_resumed: dict[str, int] = field(default_factory=dict)


def inspect_runs(lookup: Lookup, progress: EarlierRuns, forced: bool = False) -> Findings:
    """Raises CommandError for what `force` does not overrule."""
    found = Findings(forced, set(progress.own_jids))
    _inspect_run(lookup, progress, (), found)
    key_name = digests.digest(lookup.config, "").split(":")[0]
    if any(key.split(":")[0] != key_name for key in progress.steps):
        found.refusals.append("It ran under another master key, so no step can be reused and all would run again.")
    else:
        found.refusals += _why_outdated(lookup, progress)
    if unread := " ".join(lookup.reader.gaps.values()):
        raise CommandError(f"Job {progress.jid} is not resumed while a part of the ledger cannot be read. {unread}", 1)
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
    return claims.is_starting(lookup.config, claim) if successor is None else _is_running(lookup, successor)


def _inspect_run(lookup: Lookup, progress: EarlierRuns, path: Path, found: Findings) -> None:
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
    _inspect_claims(lookup, recorded, path, found)
    found.refusals += _why_late(lookup, recorded, path, found)
    for step in progress.steps.values():
        steps = " > ".join((*path, step.began.id))
        refusals = list(_inspect_step(lookup, step, steps, found))
        if step.run >= progress.forced_run:
            found.refusals += refusals
        if not (step.passed or step.nested):
            found.refusals += (
                f"Step {brief(steps, 200)} {why}" for why in _why_mixed(lookup, step, brief(steps, 200), found)
            )
        if step.nested and (not step.passed or step.nested.start):
            _inspect_run(lookup, step.nested, (*path, step.began.id), found)


def _inspect_claims(lookup: Lookup, recorded: RecordedJob, path: Path, found: Findings) -> None:
    earlier = claims_on(recorded)
    found.times_resumed[recorded.jid] = len(earlier)
    found.own.update(claim.jid for claim in earlier)
    for claim in earlier:
        successor = lookup.reader.job(claim.jid)
        if _is_under_way(lookup, claim, successor):
            raise CommandError(
                f"Job {recorded.jid} is being resumed as job {claim.jid}, so it is not resumed twice. "
                f"Follow that with: salt-run reconcile.lookup_jid {claim.jid} wait=300",
                1,
            )
        if successor is not None and not path:
            found.refusals.append(f"It was resumed before, as job {claim.jid}. If that failed, resume it instead.")


def _why_late(lookup: Lookup, recorded: RecordedJob, path: Path, found: Findings) -> Iterator[str]:
    if newer := newer_jobs(lookup.reader, recorded.fun, kind_of(recorded), recorded.started, found.own):
        which = f"that step {brief(' > '.join(path), 200)} runs " * bool(path)
        yield f"The orchestration {which}has run again since, as job {[*newer][-1]}, and a resume could undo that."
    if not path and (objection := rules.not_late(None, first_since(gaps.read(lookup.config), recorded.started))):
        yield objection.reason


def _inspect_step(lookup: Lookup, step: PastStep, steps: str, found: Findings) -> Iterator[str]:
    name = f"Step {brief(steps, 200)}"
    if step.began.rollback and (step.ended is None or step.ended.ran):
        yield f"{name} ran because of onfail, and may have undone earlier steps. start=STEP runs those again."
    elif step.passed or step.nested or step.began.gate:
        return
    elif step.ended is None:
        yield f"{name} was still going when the orchestration ended, so its work may be done or under way."
    else:
        causes = list(_inspect_minions(lookup, step, found))
        yield from (f"{name}: {cause}" for cause in causes)
        if step.runner in _PUBLISHING:
            yield (
                f"{name} calls {step.runner}, which would send its job again to the minions that passed too. "
                "Make it a reconcile.rollout step, which resumes only on the others."
            )
        if step.ended.status == "crashed" and not causes:
            yield f"{name} crashed, and may have done part of its work."


def _inspect_minions(lookup: Lookup, step: PastStep, found: Findings) -> Iterator[str]:
    """Say which minions the step cannot safely be sent to again, and why. Late returns go into `found`."""
    jobs = _published_jobs(lookup, step)
    if rollout := next((job for job in reversed(jobs) if job.rollout), None):
        yield from _inspect_rollout(lookup, step, rollout, found)
        return
    failing = {minion: result.status for minion, result in step.minions.items() if not result.passed}
    lasts: dict[str, LastSend] = {}
    if jobs and failing:
        jobs = [each for job in jobs for each in read_chain(lookup, job)]  # Somebody may have rerun one.
        # The step's own target is evaluated again when it is sent.
        work = Work(sorted(failing), jobs[0].fun, [], "list")
        reviewed = review(lookup, jobs, work, failing, ("busy", "failed"), own=found.own)
        lasts = reviewed.lasts
        yield from _inspect_sends(lookup, step, reviewed, failing, found)
    yield from _why_unproven(failing, lasts)


def _published_jobs(lookup: Lookup, step: PastStep) -> list[RecordedJob]:
    jobs = filter(None, map(lookup.job, step.jids))
    return [job for job in jobs if job.info and not (job.info.ssh or job.ran_on_master)]


def _inspect_sends(
    lookup: Lookup, step: PastStep, reviewed: Review, failing: Mapping[str, str], found: Findings
) -> Iterator[str]:
    """A minion that has returned is judged by the step's own rules, and not by its job's verdict."""
    returned = {minion: last for minion, last in reviewed.lasts.items() if minion in failing and last.returned}
    objections = {
        m: each for m, each in reviewed.objections.items() if m not in returned or each.rule is not SendingRule.TWICE
    }
    yield from (f"{listing(minions)}. {objection.reason}" for objection, minions in by_reason(objections).items())
    late = {minion: last for minion, last in returned.items() if failing[minion] in SILENT or last.jid not in step.jids}
    for job in reviewed.jobs:
        yield from _take_late(lookup, step, job, [minion for minion in late if late[minion].jid == job.jid], found)


def _why_unproven(failing: Mapping[str, str], lasts: Mapping[str, LastSend]) -> Iterator[str]:
    latest = {minion: lasts[minion].status if minion in lasts else None for minion in failing}
    if crashed := [minion for minion, status in failing.items() if "crashed" in (status, latest[minion])]:
        yield f"{listing(crashed)} crashed, and may have done part of the work."
    if unknown := [
        minion for minion, status in failing.items() if not latest[minion] and status in ("lost", "running")
    ]:
        yield f"{listing(unknown)} sent no return, and may have done the work."


def _take_late(lookup: Lookup, step: PastStep, job: RecordedJob, minions: list[str], found: Findings) -> Iterator[str]:
    returns = lookup.returns(job, minions, raw=True) if minions else {}
    found.late.setdefault((step.jid, step.began.key), {}).update((m, as_event(ret)) for m, ret in returns.items())
    if gone := [minion for minion in minions if minion not in returns]:
        yield f"{listing(gone)} returned late for job {job.jid}, and that return is no longer kept."


def _inspect_rollout(lookup: Lookup, step: PastStep, job: RecordedJob, found: Findings) -> Iterator[str]:
    found.rollouts[step.jid, step.began.key] = job.jid
    if job.rollout and not job.rollout.ended:
        if not found.forced:
            yield f"Its rollout still waits to catch up minions. End that with: salt-run reconcile.cancel {job.jid}."
            return
        cancel(lookup, job.jid, "reconcile.resume")
    earlier = resume_rollout.read_resumable(lookup, lookup.require(job.jid))
    reviewed = resume_rollout.review_rollout(lookup, earlier, Work([], job.fun, [], "list"), (), False)
    yield from (f"{listing(minions)}. {each.reason}" for each, minions in by_reason(reviewed.objections).items())
    if why := resume_rollout.why_mixed(lookup, earlier):
        yield f"{why} Use start={step.began.id!r} to roll it out to all the minions."


def _why_outdated(lookup: Lookup, progress: EarlierRuns) -> Iterator[str]:
    """Name each step that passed and would apply something else now, as the steps that are still to run will."""
    for path, step in progress.passed_steps():
        rollouts = (job for job in _published_jobs(lookup, step) if job.rollout)
        known = step.inputs or next(map(resume_rollout.inputs_of, rollouts), None)
        if known and (changes := inputs.changes(lookup.config, known, only_named=True)):
            steps = brief(" > ".join(path), 200)
            yield (
                f"Step {steps} passed, and {' and '.join(changes)} since, so the later steps could get another "
                f"release. Use start={steps!r} to run it again, or force=True to reuse it."
            )


def _why_mixed(lookup: Lookup, step: PastStep, steps: str, found: Findings) -> Iterator[str]:
    """Say why the minions that passed the step no longer have what the others would get."""
    config, passed = lookup.config, [minion for minion, result in step.minions.items() if result.passed]
    changes = inputs.changes(config, step.inputs) if step.inputs else []
    if step.inputs and (unread := set(passed) - step.inputs.pillars.keys()):
        found.notes.append(f"Step {steps}: there was no time to compare the pillar of {listing(sorted(unread))}.")
    job = lookup.reader.job(step.jids[0]) if step.jids and passed else None
    if (
        job
        and not (job.info.ssh or job.ran_on_master)
        and (rebuilt := publishing.replaced_keys(config, passed, job.started))
    ):
        changes.append(f"the key of {listing(sorted(rebuilt))} was deleted or replaced")
    if changes:
        yield (
            f"passed on {listing(passed)}, and {' and '.join(changes)} since. Use start={steps!r} to run it on all the "
            "minions, or force=True to run it only on those where it failed."
        )
