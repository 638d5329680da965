"""Sends the job of `run`, `rollout`, `rerun` or the resume of a rollout, and waits for its verdict."""

import contextlib
import time

from msgspec.structs import replace

from saltext.reconcile.commands.jobs.waiting import Waiter, wait_for_job
from saltext.reconcile.commands.sending.request import SendRequest
from saltext.reconcile.commands.sending.starting import start
from saltext.reconcile.commands.sending.targets import new_jid, publish_to_target
from saltext.reconcile.ledger.records import RecordedJob
from saltext.reconcile.model.errors import CommandError
from saltext.reconcile.model.job import Job
from saltext.reconcile.model.rollout import Kind, Pace, Progress
from saltext.reconcile.model.status import EXIT_CODES
from saltext.reconcile.sending.sender import Sender
from saltext.reconcile.storage.lookup import Lookup
from saltext.reconcile.text import brief, listing

_FILLING_SECONDS = 0.3


def run(
    lookup: Lookup, request: SendRequest, caller: tuple[str, bool], timeout: float | None
) -> tuple[RecordedJob, Job]:
    """`caller` is the user's name, and whether they must stay among the `api_users` for as long as the job is sent."""
    work = request.work = replace(request.work, user=caller[0], remote=caller[1])
    pace, jid = request.pace, request.jid or new_jid(lookup)
    if not (request.is_rollout or pace.batch or request.remainder):
        publish_to_target(lookup, work, jid)
        return wait_for_job(lookup, jid, timeout, pace.fail_on)
    if lookup.reader.gaps.get("peers"):
        raise CommandError(
            f"Nothing was sent, since a job can't be sent in turns here. {lookup.reader.gaps['peers']}", 1
        )
    with Waiter(0 if pace.detach else timeout, lookup.config.opts) as waiter:
        if sender := start(lookup, request, jid):
            with contextlib.closing(sender):
                return _drive(lookup, sender, waiter)
    request.notes.append(f"The rollout {jid} had been started already, so nothing more was sent.")
    return _detached(lookup, jid, pace) if pace.detach else wait_for_job(lookup, jid, timeout, pace.fail_on)


def _drive(lookup: Lookup, sender: Sender, waiter: Waiter) -> tuple[RecordedJob, Job]:
    """Send the job for as long as the caller waits. The engine does the rest of a detached rollout, and catch-up."""
    jid, pace, progress = sender.jid, sender.progress.plan.pace, sender.progress
    while True:
        recorded = lookup.require(jid)
        try:
            moved = not (waiter.over or progress.settled) and sender.advance(recorded)
        except OSError as error:
            sender.end(Kind.HALTED, f"Its next send could not be recorded: {brief(error)}. Check the disk.")
            continue
        if pace.detach:
            return _detached(lookup, jid, pace)
        if progress.settled:
            sender.close()
        # A caller who does not wait still sees the first send made.
        if moved or not (waiter.waits or progress.tries or progress.settled or lookup.reader.gaps):
            time.sleep(0 if moved else 0.1)
            continue
        job = lookup.build_job(recorded, pace.fail_on)
        if not waiter.goes_on(job, lookup.health.engine_alive()):
            break
        while not waiter.over and sender.still_awaits_returns():
            time.sleep(_FILLING_SECONDS)
    if not progress.settled:
        sender.abandon("The command that started it stopped waiting.")
    return recorded, job.with_notes(*waiter.notes, *_why_unsent(job, progress))


def _why_unsent(job: Job, progress: Progress) -> list[str]:
    """Say why it stopped, unless the job as it was last read does."""
    if progress.stop and job.rollout and not job.rollout.reason:
        return [f"The rollout sends no more. {progress.stop.reason} reconcile.resume goes on with it."]
    if progress.stop and not job.rollout and (unsent := listing(progress.never_tried())):
        return [f"{progress.stop.reason} The job was never sent to {unsent}. reconcile.rerun sends it to them."]
    return []


def _detached(lookup: Lookup, jid: str, pace: Pace) -> tuple[RecordedJob, Job]:
    recorded = lookup.require(jid)
    job = lookup.build_job(recorded, pace.fail_on)
    waits = "The engine is not running. The rollout waits until it is. Run salt-run reconcile.status."
    notes = [] if lookup.health.engine_alive() else [waits]
    return recorded, replace(job.with_notes(*notes), retcode=job.retcode if job.settled else EXIT_CODES["running"])
