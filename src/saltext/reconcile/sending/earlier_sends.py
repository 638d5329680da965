"""Reads what became of a job on each minion, over its attempts and over the reruns and resumes that followed it."""

from collections.abc import Iterable

from saltext.reconcile.ledger.records import RETURNED, RecordedJob, Row
from saltext.reconcile.ledger.rollouts import Standing
from saltext.reconcile.ledger.step_notes import noted_jid
from saltext.reconcile.model.document import read_document
from saltext.reconcile.model.errors import CommandError
from saltext.reconcile.model.step_records import CLAIM, RESUMES, Claim
from saltext.reconcile.sending.rules import LastSend
from saltext.reconcile.storage.lookup import Lookup

# A rerun of release 0.2.0 has a note of this kind, with the jid that each minion which it left out was sent.
_LEFT_OUT = "left out"


def claims_on(recorded: RecordedJob) -> list[Claim]:
    """List the times that the job was resumed or rerun, in order. A note's key is its number."""
    noted = sorted(recorded.noted(CLAIM), key=lambda each: int(each[0].key))
    return [read_document(body, Claim) for _, body in noted]


def read_chain(lookup: Lookup, job: RecordedJob) -> list[RecordedJob]:
    """List the job with those that it went on from, and those that went on from it. The first comes first."""
    chain = [job]
    while jid := noted_jid(chain[0], RESUMES) or next(
        (j for _, held in chain[0].noted(_LEFT_OUT) for j in held.values()), None
    ):
        if (earlier := lookup.job(jid)) is None:
            raise CommandError(
                f"Job {job.jid} went on from job {jid}, which the ledger no longer has. Start the job anew.", 1
            )
        chain.insert(0, earlier)
    while later := [each for claim in claims_on(chain[-1]) if (each := lookup.job(claim.jid)) and each.info]:
        chain.append(later[-1])
    return chain


def _from_row(job: RecordedJob, row: Row, applying: Iterable[str]) -> LastSend:
    minion = row.minion
    if row.phase >= RETURNED:
        return LastSend(job.jid, row.status, True)
    begun, killed = job.seen_working(minion) or minion in applying, ("killed", minion) in job.notes
    return LastSend(job.jid, row.status, False, begun, killed, job.started)


def last_send(standing: Standing, minion: str) -> LastSend | None:
    """A rollout's attempts are those that it was sent. A minion that failed only its check has passed the work."""
    if (tried := standing.last_sent(minion)) is None:
        return None
    job = standing.job_of(tried.attempt)
    return _from_row(job, tried.row, standing.applying(job))


def last_sends(chain: Iterable[RecordedJob]) -> dict[str, LastSend]:
    """Give the last send to each minion that was ever sent any of these jobs."""
    found: dict[str, LastSend] = {}
    for job in chain:
        if job.rollout:
            standing = Standing(job, job.rollout)
            found |= {minion: last for minion in job.rollout.tries if (last := last_send(standing, minion))}
            continue
        rows, applying, targets = job.verdicts(), job.applied_states(), job.targets()
        found |= {m: LastSend(job.jid, "running", False) for m, at in targets.items() if at and m not in rows}
        for minion, row in rows.items():
            last = _from_row(job, row, applying)
            if last.returned or last.begun or last.status == "lost" or targets.get(minion):
                found[minion] = last
    return found
