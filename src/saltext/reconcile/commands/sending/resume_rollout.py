"""`resume` of a rollout: goes on in its waves, as a new job that keeps what the earlier ones did."""

import time
from collections.abc import Collection, Mapping
from typing import NamedTuple

from msgspec.structs import replace

from saltext.reconcile.commands.sending import sequels
from saltext.reconcile.commands.sending.pace import read_pace
from saltext.reconcile.commands.sending.request import SendRequest
from saltext.reconcile.commands.sending.rollout import read_check_args
from saltext.reconcile.ledger import rollouts
from saltext.reconcile.ledger.records import RecordedJob
from saltext.reconcile.master.publications import SEND_SECONDS
from saltext.reconcile.model.document import read_document
from saltext.reconcile.model.errors import CommandError
from saltext.reconcile.model.job import Job
from saltext.reconcile.model.rollout import Progress, Work
from saltext.reconcile.model.status import EXIT_NOT_FOUND, PASSING
from saltext.reconcile.model.step_records import INPUTS, Inputs
from saltext.reconcile.orchestration import inputs
from saltext.reconcile.redaction import REDACTED
from saltext.reconcile.sending.earlier_sends import last_sends, read_chain
from saltext.reconcile.sending.resuming import UNFINISHED, plan_resume, stay_checked
from saltext.reconcile.sending.review import Review, review
from saltext.reconcile.sending.rules import LastSend, SendingRule
from saltext.reconcile.storage.lookup import Lookup
from saltext.reconcile.text import brief, listing, nearest

_REPLACEABLE = ("pillar", "check", "check_arg", "failed", "missing", "fail_on", "detach")


class Resumable(NamedTuple):
    """A rollout that has ended, with its earlier resumes. The first comes first."""

    jobs: list[RecordedJob]
    progress: Progress


def read_resumable(lookup: Lookup, job: RecordedJob) -> Resumable:
    jobs = read_chain(lookup, job)
    last, progress = jobs[-1], jobs[-1].rollout
    assert progress is not None
    if not progress.ended:
        waits = "waits to catch up minions" if progress.settled else "is still under way"
        raise CommandError(f"The rollout {last.jid} {waits}. End it first: salt-run reconcile.cancel {last.jid}", 1)
    standing = rollouts.Standing(last, progress)
    unconfirmed = [
        tries[-1].at for m, tries in progress.tries.items() if tries[-1].sent and not standing.was_published(m)
    ]
    if 0 < (pause := max(unconfirmed, default=0) + SEND_SECONDS - time.time()) <= SEND_SECONDS:
        time.sleep(pause)  # A worker may still publish its last send.
        jobs[-1] = lookup.require(last.jid)
    return Resumable(jobs, progress)


def _statuses(jobs: list[RecordedJob], lasts: Mapping[str, LastSend]) -> dict[str, str]:
    """Give the status of the work on each minion, in the order of their turns. A check plays no part in it."""
    rows, progress = jobs[-1].verdicts(), jobs[-1].rollout
    minions = dict.fromkeys([*(m for wave in (progress.waves if progress else ()) for m in wave), *rows])
    return {m: lasts[m].status if m in lasts else rows[m].status if m in rows else "busy" for m in minions}


def review_rollout(lookup: Lookup, earlier: Resumable, work: Work, only: Collection[str], force: bool) -> Review:
    """Put every minion to the rules that the work has not passed on, and every one that is still to be checked."""
    statuses, pace = _statuses(earlier.jobs, last_sends(earlier.jobs)), earlier.progress.plan.pace
    minions = [minion for minion, status in statuses.items() if status in (only or UNFINISHED) or status == "running"]
    passed = {minion for minion, status in statuses.items() if status in PASSING}
    checks = passed - stay_checked(earlier.progress) if pace.check else ()
    asked = only or (UNFINISHED if force else ("busy", "failed"))
    return review(lookup, earlier.jobs, work, minions, asked, checking=checks)


def inputs_of(job: RecordedJob) -> Inputs | None:
    return next((read_document(body, Inputs) for _, body in job.noted(INPUTS)), None)


def why_mixed(lookup: Lookup, earlier: Resumable) -> str | None:
    """Say what has changed since the work passed on some minions, so that the others would get another release."""
    passed = [minion for minion, last in last_sends(earlier.jobs).items() if last.status in PASSING]
    if not (passed and (noted := inputs_of(earlier.jobs[-1]))):
        return None
    # To mend the pillar of a minion where the work failed changes nothing for the others.
    pillars = {minion: noted.pillars[minion] for minion in passed if minion in noted.pillars}
    changes = inputs.changes(lookup.config, replace(noted, pillars=pillars or noted.pillars))
    return f"It passed on {listing(passed)}, and {' and '.join(changes)} since." if changes else None


def resumed(
    lookup: Lookup,
    earlier: Resumable,
    request: SendRequest,
    only: Collection[str],
    force: bool,
    new: Collection[str] = (),
) -> SendRequest:
    """Give the `request` its waves, and what it keeps. The `new` minions join the last wave. Raises CommandError."""
    sequels.refuse_running(only)
    if passing := PASSING.intersection(only):
        raise CommandError(f"only: a resume never repeats work that is {min(passing)}. Start a new rollout for that.")
    jid = earlier.jobs[-1].jid
    found = review_rollout(lookup, earlier, request.work, only, force)
    if late := next((each for each in found.objections.values() if each.rule is SendingRule.LATE), None):
        raise CommandError(f"The rollout {jid} is not resumed. {late.reason} To go back to it, start a new one.", 1)
    if working := sorted(minion for minion, each in found.objections.items() if each.working):
        raise CommandError(
            f"The rollout {jid} is not resumed while {listing(working)} may still be working on it. "
            f"Wait for that: salt-run reconcile.lookup_jid {jid} wait=300",
            1,
        )
    sequels.refuse_across(None if force else found.gap, jid)
    statuses = _statuses(found.jobs, found.lasts) | dict.fromkeys(new, "busy")
    remainder = plan_resume(earlier.progress, statuses, found.lasts, found.objections, only, time.time())
    if not force and remainder.to_send() and (why := why_mixed(lookup, earlier)):
        raise CommandError(
            f"The rollout {jid} is not resumed. {why} Start a new rollout, so that every minion gets the same. "
            "To send it only to the others, add force=True.",
            1,
        )
    notes = [*request.notes, *sequels.notes_on(found, "reconcile.resume")]
    return SendRequest(request.work, request.pace, True, None, notes, found.jobs, remainder)


def _what_is_left(request: SendRequest) -> list[str]:
    assert request.remainder is not None
    waves, unchecked = request.remainder.to_send(), request.remainder.to_check() if request.pace.check else []
    checks = [f"A resume would check {listing(unchecked)}."] * bool(unchecked)
    return checks + [f"A resume would send the job to {'; then '.join(map(listing, waves))}."] * bool(waves)


def _check_args(lookup: Lookup, job: RecordedJob, progress: Progress) -> list[object]:
    noted = [args for _, args in job.noted(rollouts.CHECK_ARGS)]
    checks = [check for jid in set(progress.check_jids.values()) if (check := lookup.job(jid)) and check.info]
    for args in (
        *noted,
        *(check.info.args for check in checks),
        *(lookup.load(check.jid).get("arg") for check in checks),
    ):
        if isinstance(args, list) and REDACTED not in repr(args):
            return args
    raise CommandError(
        f"The arguments of the check {progress.plan.pace.check} are not kept. Give them again, or [] for none: "
        f"salt-run reconcile.resume {job.jid} check_arg=..."
    )


def request_resume(
    lookup: Lookup, job: RecordedJob, only: Collection[str], force: bool, given: Mapping[str, object]
) -> SendRequest:
    """`given` holds the caller's keywords that take the place of the rollout's own."""
    for name in given.keys() - {*_REPLACEABLE}:
        valid = ("only", "test", "force", "timeout", *_REPLACEABLE)
        raise CommandError(f"{brief(name, 60)}: the resume of a rollout does not take it. {nearest(name, valid)}")
    earlier = read_resumable(lookup, job)
    pace, new = (
        earlier.progress.plan.pace,
        read_pace(**{name: given[name] for name in given.keys() - {"check_arg", "pillar"}}),
    )
    if "check_arg" in given and not (new.check or pace.check):
        raise CommandError("check_arg: there is no check to give it to. Add check=FUNCTION.")
    fail_on = new.fail_on or pace.fail_on
    pace = replace(
        pace, check=new.check or pace.check, detach=new.detach, budget=pace.budget | new.budget, fail_on=fail_on
    )
    if "check_arg" in given or new.check:
        check_args = read_check_args(given.get("check_arg", []))
    else:
        check_args = _check_args(lookup, earlier.jobs[-1], earlier.progress) if pace.check else []
    work = replace(sequels.first_work(lookup, earlier.jobs, given.get("pillar")), check_args=check_args)
    request = resumed(lookup, earlier, SendRequest(work, pace, True), only, force)
    if not _what_is_left(request):
        nothing = f"The rollout {earlier.jobs[-1].jid} has no minion left to send the job to or to check."
        raise CommandError(" ".join([nothing, *request.notes]), 1 if request.notes else EXIT_NOT_FOUND)
    return request


def preview(lookup: Lookup, request: SendRequest) -> tuple[RecordedJob, Job]:
    """Show the rollout as it stands, and say what a resume would do."""
    last = request.earlier[-1]
    return last, replace(lookup.build_job(last).with_notes(*_what_is_left(request), *request.notes), retcode=0)
