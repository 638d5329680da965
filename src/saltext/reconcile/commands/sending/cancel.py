"""`cancel`: has a rollout or a batch run send no more. It needs no engine."""

import time

from saltext.reconcile.ledger import entries, rollouts
from saltext.reconcile.ledger.records import RecordedJob
from saltext.reconcile.model.answers import Cancellation
from saltext.reconcile.model.errors import CommandError
from saltext.reconcile.model.rollout import Kind
from saltext.reconcile.model.status import EXIT_CODES, EXIT_NOT_FOUND
from saltext.reconcile.sending.earlier_sends import read_chain
from saltext.reconcile.sending.sender import Sender
from saltext.reconcile.storage.lookup import Lookup
from saltext.reconcile.storage.recorder import Recorder
from saltext.reconcile.text import brief

_CONFIRM_SECONDS = 20


def cancel(lookup: Lookup, jid: str, user: str) -> Cancellation:
    """Whichever process carries the rollout on stops it, so that the answer can say who was never sent the job."""
    job = lookup.require(jid)
    if whole := rollouts.part_of(job):
        job = lookup.require(whole)
    if not job.ran_on_master:  # What may still be sent belongs to its last resume or rerun.
        job = read_chain(lookup, job)[-1]
    jid = job.jid
    if not job.rollout and not (job.info.tgt_type and any(each.wait or each.planned for each in job.publications())):
        raise CommandError(
            f"Job {jid} is not a rollout, and has been sent to all its minions. "
            f"To end it on them, use: salt '*' saltutil.term_job {jid}",
            EXIT_NOT_FOUND,
        )
    notes, retcode, cancelled = [], 0, _sends_more(job)
    if cancelled:
        Recorder.of(lookup.config).record(entries.note(jid, rollouts.CANCEL, "", brief(user, 60)))
        deadline = time.monotonic() + _CONFIRM_SECONDS
        while _sends_more(job) and time.monotonic() < deadline:
            _stop_if_free(lookup, jid, user)
            time.sleep(0.1)
            job = lookup.require(jid)
    if _sends_more(job):
        retcode = EXIT_CODES["running"]
        notes.append(
            f"The process that sends the job, on {job.info.master}, has not confirmed this. "
            "A rollout reads the request before its next send, and the salt command's batch mode never does."
        )
    elif not cancelled:
        notes.append("It had ended already, so nothing was changed.")
    built = lookup.build_job(job)
    unsent = sorted(minion for minion, at in job.targets().items() if at is None)
    working = sorted(set(built.outstanding) - set(unsent))
    return Cancellation(jid, cancelled, retcode, unsent, working, [*notes, *lookup.gap_notes()])


def _sends_more(job: RecordedJob) -> bool:
    rows = job.current()
    awaited = any(at is None and minion not in rows for minion, at in job.targets().items())
    return not job.rollout.ended if job.rollout else awaited


def _stop_if_free(lookup: Lookup, jid: str, user: str) -> None:
    """While the engine is down, no process has a detached rollout."""
    try:
        sender = Sender.take_over(lookup, jid)
    except ValueError:
        return
    if sender:
        sender.end(Kind.CANCELLED, f"{brief(user, 60)} ran reconcile.cancel.")
