"""`rerun`: decides which minions get a job again."""

from collections.abc import Collection, Mapping, Sequence

from saltext.reconcile.commands.sending import sequels
from saltext.reconcile.commands.sending.request import SendRequest
from saltext.reconcile.ledger import rollouts
from saltext.reconcile.ledger.records import BATCHES, RecordedJob
from saltext.reconcile.model.errors import CommandError
from saltext.reconcile.model.rollout import Pace
from saltext.reconcile.model.status import EXIT_NOT_FOUND
from saltext.reconcile.sending.earlier_sends import last_sends, read_chain
from saltext.reconcile.sending.resuming import Remainder
from saltext.reconcile.sending.review import review
from saltext.reconcile.sending.rules import LastSend, Objection, SendingRule
from saltext.reconcile.storage.lookup import Lookup
from saltext.reconcile.text import listing

# A minion that is `lost` or `crashed` may have done the work, so those are left out.
_BY_DEFAULT = ("busy", "offline", "failed")


def request_again(lookup: Lookup, jid: str, only: Collection[str], pace: Pace, force: bool = False) -> SendRequest:
    """Ask for the same job for the minions whose status, after any earlier rerun, is among `only`."""
    job = _rerunnable(lookup, jid, only)
    jobs, wanted = read_chain(lookup, job), only or _BY_DEFAULT
    minions = [m for m, status in _statuses(job, jobs, last_sends(jobs)).items() if status in wanted]
    notes = [f"This goes on from the rerun {jobs[-1].jid}."] * (jobs[-1].jid != jid)
    nobody = f"Job {jid} has no minion to run it on that is {' or '.join(wanted)}, so nothing was sent."
    if not minions:
        raise CommandError(" ".join([nobody, *notes]), EXIT_NOT_FOUND)
    work = sequels.first_work(lookup, jobs)
    found = review(lookup, jobs, work, minions, only or ("busy", "failed"))
    sequels.refuse_across(None if force else found.gap, jid)

    statuses = _statuses(job, found.jobs, found.lasts)
    if returned := [minion for minion in minions if statuses[minion] not in (*wanted, "running")]:
        notes.append(f"Left out, since they have returned for the first job after all: {listing(returned)}.")
    objections = {minion: each for minion, each in found.objections.items() if minion not in returned}
    notes += sequels.notes_on(found._replace(objections=objections), "reconcile.rerun")
    chosen = [minion for minion in minions if minion not in objections and minion not in returned]
    if not chosen:
        _refuse_unless_away(objections, found.lasts, [nobody, *notes])
    left_out = {minion: sequels.left_out_verdict(each) for minion, each in objections.items()}
    return SendRequest(work, _with_batches(pace, job), False, None, notes, found.jobs, Remainder([chosen], left_out))


def _refuse_unless_away(objections: Mapping[str, Objection], lasts: Mapping[str, LastSend], why: list[str]) -> None:
    """A minion that is away may qualify later, so it is `offline` in a job that can be rerun in turn."""
    if any(
        each.rule is SendingRule.TWICE and not each.working and not lasts[m].begun for m, each in objections.items()
    ):
        return
    if any(each.rule is SendingRule.LATE for each in objections.values()):
        raise CommandError(" ".join([*why, "To go back to this job's release, start it anew."]), 1)
    raise CommandError(" ".join(why), EXIT_NOT_FOUND)


def _rerunnable(lookup: Lookup, jid: str, only: Collection[str]) -> RecordedJob:
    sequels.refuse_running(only)
    job = lookup.require(jid)
    if job.ran_on_master or job.info.ssh:
        raise CommandError(f"Job {jid} was not published to minions, so it cannot be rerun. Start it again as before.")
    if whole := (job.jid if job.rollout else rollouts.part_of(job)):
        raise CommandError(
            f"Job {jid} belongs to a rollout, and a rerun would skip its waves and its check. "
            f"Use: salt-run reconcile.resume {whole}"
        )
    return job


def _statuses(job: RecordedJob, jobs: Sequence[RecordedJob], lasts: Mapping[str, LastSend]) -> dict[str, str]:
    """Give each minion of `job` the status of its last send. One that was never sent it has its latest verdict."""
    unsent: dict[str, str] = {}
    for each in jobs:
        unsent |= dict.fromkeys(each.targets(), "running") | {m: row.status for m, row in each.verdicts().items()}
    minions = sorted({*job.targets(), *job.verdicts()})
    # A rerun that is under way has a minion in hand until its turn has come.
    return {m: lasts[m].status if m in lasts and unsent[m] != "running" else unsent[m] for m in minions}


def _with_batches(pace: Pace, job: RecordedJob) -> Pace:
    """Work that began in batches goes on in batches of the same size, unless the caller gives another."""
    for _, kept in job.noted(BATCHES):
        return Pace(
            batch=pace.batch or kept["batch"], batch_wait=kept["wait"], failhard=kept["failhard"], fail_on=pace.fail_on
        )
    return pace
