"""Keeps a rollout in the notes of its first job, and gives each of its minions the verdict of its latest attempt."""

import contextlib
import functools
import time
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from saltext.reconcile.judge.rollup import Rollup, roll_up
from saltext.reconcile.judge.silence import Silence
from saltext.reconcile.ledger.database import Database
from saltext.reconcile.ledger.records import DRY_RUN, PHASES, RETURNED, Note, RecordedJob, Row
from saltext.reconcile.model.job import Attempt, Job, MinionResult, Rollout, Wave, timestamp
from saltext.reconcile.model.returns import is_dry_run, read_arguments
from saltext.reconcile.model.rollout import Due, Fact, Plan, Progress, Try
from saltext.reconcile.model.status import PASSING, RANK, STATUSES, Verdict
from saltext.reconcile.model.step_records import CLAIM
from saltext.reconcile.packing import pack, unpack

# These are kinds of notes. A retry or a check is a Salt job of its own, and is `PART_OF` its rollout.
PLAN, FACT, PART_OF = "rollout", "rollout fact", "part of"
# Any master may ask for this. The one that carries the rollout on reads it before each send.
CANCEL = "cancel"
# This holds the arguments of the rollout's check, for a resume. It is None if they held a secret.
CHECK_ARGS = "check arguments"
# These stand in place of a policy, for a minion that failed its check, or that applied nothing.
CHECK, PRETENDED = "rollout:check", "rollout:dry-run"


def plan_note(jid: str, plan: Plan) -> Note:
    return Note(jid, PLAN, "", time.time(), pack(msgspec.to_builtins(plan)))


def fact_note(jid: str, number: int, fact: Fact) -> Note:
    return Note(jid, FACT, f"{number:09}", time.time(), pack(msgspec.to_builtins(fact)))


def part_of(job: RecordedJob) -> str | None:
    return next((str(rollout) for _, rollout in job.noted(PART_OF)), None)


def read_progress(job: RecordedJob) -> Progress | None:
    with contextlib.suppress(KeyError, msgspec.ValidationError):  # A newer master may share the ledger.
        plan = msgspec.convert(unpack(job.notes[PLAN, ""].body), Plan)
        facts = sorted((key, note.body) for (kind, key), note in job.notes.items() if kind == FACT)
        return Progress(plan, [msgspec.convert(unpack(body), Fact) for _, body in facts])
    return None


def progress_by_jid(databases: Collection[Database], jids: Collection[str]) -> dict[str, Progress]:
    """For each of these jobs that is a rollout or a part of one, give the progress of that rollout's last resume."""
    sql = f"SELECT jid, kind, body FROM reconcile_notes WHERE kind IN ('{PLAN}', '{PART_OF}') AND jid IN ({{}})"
    notes = [note for database in databases for note in database.among(sql, jids)]
    whole = {jid: jid if kind == PLAN else str(unpack(body)) for jid, kind, body in notes}
    sql = f"SELECT jid, body FROM reconcile_notes WHERE kind = '{CLAIM}' AND jid IN ({{}}) ORDER BY at"
    while resumed := {
        jid: unpack(body)["jid"] for each in databases for jid, body in each.among(sql, set(whole.values()))
    }:
        whole = {jid: resumed.get(rollout, rollout) for jid, rollout in whole.items()}
    jobs = {jid: RecordedJob(jid) for jid in whole.values()}
    sql = f"SELECT * FROM reconcile_notes WHERE kind IN ('{PLAN}', '{FACT}') AND jid IN ({{}})"
    for database in databases:
        for note in map(Note._make, database.among(sql, jobs)):
            jobs[note.jid].notes[note.kind, note.key] = note
    known = {jid: read_progress(job) for jid, job in jobs.items()}
    return {jid: progress for jid, rollout in whole.items() if (progress := known[rollout])}


def attach(job: RecordedJob, load: Callable[[str], RecordedJob | None]) -> None:
    """If the job is a rollout, add its progress and its retries, so that `verdicts` gives the latest."""
    job.rollout = job.rollout or read_progress(job)
    if job.rollout:
        job.retries = {jid: retry for jid in job.rollout.jids - {job.jid} if (retry := load(jid)) and retry.info}
        job.latest = Standing(job, job.rollout).shown()


class Tried(NamedTuple):
    attempt: Try
    row: Row


class Standing:
    """Where each minion stands whose turn has come."""

    def __init__(self, job: RecordedJob, progress: Progress) -> None:
        self._job, self._progress = job, progress
        self._jobs = {**job.retries, job.jid: job}
        self._current = {jid: each.current() for jid, each in self._jobs.items()}
        # This is the verdict on each minion's last attempt, and on its check.
        self.rows: dict[str, Row] = {}
        self.due: dict[str, Due] = {}
        self._applying: dict[str, Collection[str]] = {}
        self._must_apply = (PLAN, "") in job.notes and not is_dry_run(job.fun, read_arguments(job.info.args))
        for minion in progress.tries:
            row = self.rows[minion] = self._with_check(self.attempts(minion)[-1].row)
            if due := progress.due(minion, row.status):
                self.due[minion] = due

    def attempts(self, minion: str) -> list[Tried]:
        tries, found = self._progress.tries[minion], list[Tried]()
        latest = self._current.get(tries[-1].jid, {}).get(minion)
        if len(tries) == 1 and latest and not tries[0].silence:
            return [Tried(tries[0], self._as_applied(latest))]
        if latest and latest.phase >= RETURNED:
            # The job that it was held back from had arrived after all.
            while len(tries) > 1 and not tries[-1].sent and (latest.at > tries[-1].at or latest.status in PASSING):
                tries = tries[:-1]
        for before, each, after in zip((None, *tries), tries, (*tries[1:], None), strict=False):
            if self._progress.ended and before and each.jid not in self._jobs and not each.silence:
                break  # It was never published.
            is_first, then = not before or before.jid != each.jid, after if after and after.jid == each.jid else None
            found.append(Tried(each, self._row_of(minion, each, is_first, then)))
        return found

    def _row_of(self, minion: str, attempt: Try, is_first: bool, then: Try | None) -> Row:
        """`is_first` says that no earlier attempt has this one's jid, and `then` is the next that has.

        A turn on which nothing was sent has the jid of the attempt before it. So has a resend after silence, in the
        rollouts that release 0.2.0 stored. A return counts for the last of those.
        """
        row = self._current.get(attempt.jid, {}).get(minion)
        if row and row.phase >= RETURNED and not then and (attempt.sent or is_first):
            return self._as_applied(row)
        if attempt.silence:
            return _silent(attempt.jid, minion, attempt.silent_at, attempt.silence)
        if then:
            row = self.job_of(attempt).rows.get((minion, PHASES["offline"])) if then.sent else row
            return row or _silent(attempt.jid, minion, attempt.at, Verdict("offline"))
        silence = Silence.NOT_YET if is_first else Silence.UNFOLLOWED
        return row if row and is_first else _silent(attempt.jid, minion, attempt.at, silence.verdict())

    def last_sent(self, minion: str) -> Tried | None:
        return next((each for each in reversed(self.attempts(minion)) if each.attempt.sent), None)

    def job_of(self, attempt: Try) -> RecordedJob:
        return self._jobs.get(attempt.jid) or RecordedJob(attempt.jid)

    def applying(self, job: RecordedJob) -> Collection[str]:
        """Name the minions that have reported a state of this job."""
        if job.jid not in self._applying:
            self._applying[job.jid] = job.applied_states()
        return self._applying[job.jid]

    @functools.cached_property
    def _published(self) -> set[tuple[str, str]]:
        return {(jid, m) for jid, job in self._jobs.items() for each in job.publications() for m in each.minions}

    def was_published(self, minion: str) -> bool:
        """Tell whether a worker of the master has recorded that it took the minion's last attempt."""
        last = self._progress.tries[minion][-1]
        return last.sent and (last.jid, minion) in self._published

    def _as_applied(self, row: Row) -> Row:
        """A minion whose config says `test: True` passes a real run without applying anything."""
        if not (row.flags & DRY_RUN and self._must_apply and row.status in PASSING):
            return row
        reason = "It only pretended to apply the job, as a minion does whose config says test: True."
        return row._replace(status="failed", policy=PRETENDED, reason=reason, retcode=1)

    def _with_check(self, row: Row) -> Row:
        progress = self._progress
        check = progress.plan.pace.check
        if not check or row.status not in PASSING:
            return row
        failure = progress.checked.get(row.minion)
        if failure is None and progress.ended and not progress.stop:
            failure = f"It returned after the rollout had ended, so the check {check} was not run."
        return row._replace(status="failed", policy=CHECK, reason=failure, retcode=1) if failure else row

    def shown(self) -> dict[str, Row]:
        """Give the verdicts that differ from the first job's own. A minion is `running` until it is through."""
        progress, own, shown = self._progress, self._current[self._job.jid], {}
        pace = progress.plan.pace
        for minion, row in self.rows.items():
            due = self.due.get(minion)
            if due is Due.RETRY:
                turn = f"Attempt {progress.tries[minion][-1].number} of {pace.attempts}"
                reason = f"{turn} was {row.status}, and it will be tried again. {row.reason or ''}"
                row = row._replace(status="running", policy=None, reason=reason.strip(), extra=None)
            elif due is Due.CHECK:
                row = row._replace(status="running", policy=None, reason=f"It awaits the check {pace.check}.")
            elif progress.dropped.get(minion) and row.status not in PASSING:
                row = row._replace(reason=f"{row.reason or ''} {progress.dropped[minion]}".strip())
            if row is not own.get(minion):
                shown[minion] = row
        return shown

    def waiting_for(self, due: Due) -> list[str]:
        return sorted(minion for minion, each in self.due.items() if each is due)


def _silent(jid: str, minion: str, at: float, verdict: Verdict) -> Row:
    return Row(jid, minion, PHASES[verdict.status], at, verdict.status, reason=verdict.reason)


def is_settled(job: RecordedJob) -> bool:
    """Tell whether a job that is a rollout has nothing left to do, catch-up aside."""
    return not job.rollout or (job.rollout.settled and all(row.status != "running" for row in job.verdicts().values()))


def overrule(rollup: Rollup, minions: Mapping[str, MinionResult], progress: Progress) -> Rollup:
    """A rollout passes only once it is through. If it was halted or cancelled it never does, whatever its budgets."""
    if progress.stop and rollup.verdict.status in (*PASSING, "running"):
        rollup = roll_up({minion: each.verdict for minion, each in minions.items()}, {}, hopeful=True)
        return Rollup(Verdict("failed", reason=progress.stop.reason)) if rollup.verdict.passed else rollup
    if rollup.verdict.passed and not progress.settled:
        return Rollup(Verdict("running", reason="The rollout has not finished yet."))
    return rollup


def summarize(job: RecordedJob, progress: Progress, now: float, standing: Standing | None = None) -> Rollout:
    plan, stop = progress.plan, progress.stop
    waiting = (standing or Standing(job, progress)).waiting_for(Due.CATCH_UP) if now < plan.catch_up_until else []
    going = "running" if not is_settled(job) else "catching up" if waiting else "finished"
    state, reason = (stop.kind.value, stop.reason) if stop else (going, None)
    until = timestamp(plan.catch_up_until) if plan.pace.catch_up else None
    return Rollout(
        job.jid, state, len(progress.wave_starts), len(progress.waves), plan.pace.detach, waiting, until, reason
    )


def describe(job: Job, recorded: RecordedJob, progress: Progress, now: float) -> Job:
    """Add a rollout's waves and attempts to its job."""
    standing, stamp, minions = Standing(recorded, progress), functools.cache(timestamp), {}
    for minion, result in job.minions.items():
        tried = standing.attempts(minion) if minion in progress.tries else []
        attempts = [Attempt(each.jid, row.status, row.reason, stamp(each.at), each.sent) for each, row in tried]
        check, reused = progress.check_jids.get(minion), progress.is_inherited(minion) and result.passed
        minions[minion] = replace(result, attempts=attempts, check_jid=check, reused=reused)
    waves = []
    for number, members in enumerate(progress.waves, 1):
        results = [minions[minion] for minion in members if minion in minions]
        counts = Counter(each.status for each in results)
        status = max(
            ("warning" if each.excused else each.status for each in results), key=RANK.__getitem__, default="ok"
        )
        started = stamp(progress.wave_starts[number - 1]) if number <= len(progress.wave_starts) else None
        summary = {each: counts[each] for each in STATUSES if each in counts}
        waves.append(Wave(number, status, started, summary, members, sum(each.not_reached for each in results)))
    rollout = summarize(recorded, progress, now, standing)
    return replace(job, minions=minions, waves=waves, rollout=rollout, settled=job.settled and progress.settled)
