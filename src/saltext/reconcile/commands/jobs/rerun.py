"""`rerun`: decides which minions get a job again, and with what arguments."""

import time
from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import Any

import salt.exceptions
import salt.utils.args

from saltext.reconcile.commands.jobs.run import LEFT_OUT, LeftOut, Request
from saltext.reconcile.ledger import entries, rollouts
from saltext.reconcile.ledger.records import RecordedJob
from saltext.reconcile.model.errors import CommandError
from saltext.reconcile.model.rollout import Work
from saltext.reconcile.model.status import EXIT_NOT_FOUND, SILENT
from saltext.reconcile.probes.asking import IN_FLIGHT, Answer, Asking, Questions
from saltext.reconcile.storage.lookup import Lookup
from saltext.reconcile.storage.recorder import Recorder
from saltext.reconcile.text import brief, listing

# A minion that is `lost` or `crashed` may have done the work, so those are left out.
_BY_DEFAULT = ("busy", "offline", "failed")

_WORKING = "are back and still working on job {jid}"
_BEGUN = "went offline with the job begun"
# Each answer, or none, has the reason why it does not rule out that the minions still hold the job.
_MAY_HOLD = {
    None: "do not answer saltutil.find_job, and may be frozen or have job {jid} in their queue",
    Answer.ABSENT_ONCE: "answered saltutil.find_job only once out of twice, and may still hold job {jid}",
    Answer.REFUSED: "will not say whether they are running job {jid}",
    Answer.BEHIND_STATE_RUN: "are busy with a state run, behind which job {jid} may be queued",
}


def request_again(lookup: Lookup, jid: str, only: Collection[str]) -> Request:
    """Ask for the same job for the minions whose status is among `only`."""
    if "running" in only:
        raise CommandError(
            "only: a minion that is still running is never sent the job again. Wait for it, or kill the job."
        )
    job = lookup.require(jid)
    if job.ran_on_master or job.info.ssh:
        raise CommandError(f"Job {jid} was not published to minions, so it cannot be rerun. Start it again as before.")
    if whole := rollouts.part_of(job):
        raise CommandError(f"Job {jid} is a retry or a check of the rollout {whole}. Rerun that jid instead.")
    statuses = only or _BY_DEFAULT
    dropped = drop_catch_up(lookup, job) if any(row.status in statuses for row in job.verdicts().values()) else []
    sent = _sent_in_vain(job) if "offline" in statuses else {}
    answers = ask(lookup, job, sent, twice=not only)

    # A late return may have come meanwhile, for this job or for one that it is a rerun of.
    earlier = {each: lookup.job(each) or RecordedJob(each) for each in set(sent.values()) - {jid}}
    job = lookup.require(jid)
    jobs = {**earlier, jid: job}
    rows = {each: recorded.verdicts() for each, recorded in jobs.items()}
    begun = {each: recorded.applied_states() for each, recorded in jobs.items()}
    minions, returned, unhealthy = [], [], []
    causes: dict[str, list[str]] = defaultdict(list)
    for minion, row in rows[jid].items():
        holds = sent.get(minion, jid)
        status = rows[holds].get(minion, row).status
        if row.status not in statuses:
            continue
        if status not in SILENT and status not in statuses:
            returned.append(minion)
        elif row.policy == rollouts.CHECK and not only:
            unhealthy.append(minion)
        elif status not in SILENT or row.status != "offline":
            minions.append(minion)
        elif answers.get(minion) is Answer.WORKING:
            causes[_WORKING.format(jid=holds)].append(minion)
        elif not only and (minion in begun[holds] or jobs[holds].seen_working(minion)):
            causes[_BEGUN].append(minion)
        elif not only and minion in sent and answers[minion] is not Answer.ABSENT_TWICE:
            causes[_MAY_HOLD[answers[minion]].format(jid=holds)].append(minion)
        else:
            minions.append(minion)

    notes = [f"Left out, since they have returned for the first job after all: {listing(returned)}."] * bool(returned)
    if unhealthy:
        notes.append(
            f"Left out, since only their check failed: {listing(unhealthy)}. "
            "To send it to them anyway, use only=failed."
        )
    notes += dropped
    left_out, unproven = [], False
    for cause, names in causes.items():
        working = answers.get(names[0]) is Answer.WORKING
        unproven |= not working and cause != _BEGUN
        override = "" if working else " To send it to them anyway, use only=offline."
        notes.append(f"Left out, since they {cause}: {listing(names)}.{override}")
        reason = f"The job was not sent again to minions that {cause}."
        left_out += [LeftOut(minion, sent.get(minion, jid), reason) for minion in names]
    if not minions and not unproven:
        nobody = f"Job {jid} has no minion to run it on that is {' or '.join(statuses)}, so nothing was sent."
        raise CommandError(" ".join([nobody, *notes]), EXIT_NOT_FOUND)

    # A rerun that reached no minion has left nothing in Salt's job cache.
    load = next(filter(None, map(lookup.load, [jid, *earlier])), {})
    kept = ("metadata", "module_executors", "executor_opts", "ret_config", "ret_kwargs")
    extra = {key: value for key, value in (load.get("kwargs") or {}).items() if key in kept}
    extra["ret"] = load.get("ret", "")
    fun = job.info.functions or job.fun
    if job.rollout and job.rollout.plan.pace.halts:
        notes.append("A rerun has neither the rollout's waves nor its check.")
    return Request(Work(sorted(minions), fun, _arguments(job, load), "list", extra), notes=notes, left_out=left_out)


def _arguments(job: RecordedJob, load: Mapping[str, Any]) -> list[Any]:
    args: list[Any] | None = load.get("arg", load.get("fun_args")) if job.info.redacted else job.info.args
    if args is None:
        raise CommandError(
            f"The arguments of job {job.jid} held secrets, which the ledger does not keep, and Salt's job cache "
            "has forgotten them. Run the job anew with reconcile.run.",
            1,
        )
    if job.info.schedule is not None and args and isinstance(args[-1], dict):
        return list(salt.utils.args.condition_input(args[:-1], args[-1]))
    return args


def _sent_in_vain(job: RecordedJob) -> dict[str, str]:
    """Give the jid that each offline minion was sent. It is an earlier job's if this rerun left the minion out."""
    sent = {minion: job.jid for minion, at in job.targets().items() if at is not None}
    for _, earlier in job.noted(LEFT_OUT):
        sent |= earlier
    sent |= {minion: row.jid for minion, row in job.latest.items() if row.jid in job.retries}
    return {
        minion: sent[minion] for minion, row in job.verdicts().items() if row.status == "offline" and minion in sent
    }


def ask(lookup: Lookup, job: RecordedJob, sent: Mapping[str, str], twice: bool) -> dict[str, Answer | None]:
    """Ask the offline minions whether they have the job. Nobody probes a settled job, so they may be back unseen."""
    questions, now = Questions(lookup.config, lookup.reader), time.time()
    asked = {minion: Asking([jid], job.fun.startswith("state."), now, now) for minion, jid in sent.items()}
    questions.asking = dict(asked)
    unfinished = (None, Answer.ABSENT_ONCE) if twice else (None,)
    while questions.asking:
        try:
            questions.probe(time.time(), relay=True)
        except salt.exceptions.SaltException as error:
            message = (
                f"The offline minions could not be asked whether they hold the job, so nothing was sent: {brief(error)}"
            )
            raise CommandError(message, 1) from None
        time.sleep(0.1)
        questions.listen(now := time.time())
        questions.asking = {
            minion: each
            for minion, each in questions.asking.items()
            if each.last in unfinished and each.silent_for(now) <= questions.window
        }
    return {minion: each.last for minion, each in asked.items()}


def drop_catch_up(lookup: Lookup, job: RecordedJob) -> list[str]:
    """A rollout reads this note before each catch-up, so that it and the rerun don't both send."""
    waiting = rollouts.summarize(job, job.rollout, time.time()).catch_up if job.rollout else []
    if waiting:
        Recorder.of(lookup.config).record(entries.note(job.jid, rollouts.RERUN, "", None))
        time.sleep(IN_FLIGHT)
    return [f"The rollout no longer waits to catch up {listing(waiting)}."] * bool(waiting)
