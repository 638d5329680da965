"""The state `reconcile.gate`: passes or fails on jobs that have already been judged."""

import functools
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

from saltext.reconcile import redaction
from saltext.reconcile.judge.rollup import roll_up
from saltext.reconcile.ledger import entries, rollouts
from saltext.reconcile.ledger.database import Filter, Received
from saltext.reconcile.ledger.records import DRY_RUN, PHASES, RETURNED, RecordedJob, Row, statuses_under
from saltext.reconcile.ledger.step_notes import noted_jid
from saltext.reconcile.master import digests, gaps
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.minions import accepted_minions, listed_without_key, uncached_minions, why_counted
from saltext.reconcile.model.errors import CommandError
from saltext.reconcile.model.gaps import first_since
from saltext.reconcile.model.returns import is_dry_run, read_arguments
from saltext.reconcile.model.status import Verdict
from saltext.reconcile.model.step_records import CLAIM
from saltext.reconcile.model.work_kinds import WorkKind
from saltext.reconcile.policy import fields
from saltext.reconcile.probes import minions_below
from saltext.reconcile.sending.newer_work import kind_of, newer_work
from saltext.reconcile.sending.rules import NewerWork
from saltext.reconcile.storage import history
from saltext.reconcile.storage.lookup import Lookup
from saltext.reconcile.text import listing

_POLL_SECONDS = 0.5
_SKEW_SECONDS = 60


class GateTerms(NamedTuple):
    """What the gate asks of its minions."""

    fail_on: Collection[str]
    # This holds `failed` and `missing`, where they are given.
    budget: Mapping[str, object]
    since: float


class GateAnswer(NamedTuple):
    passed: bool
    comment: str
    # A minion is still working, so waiting may change the answer.
    pending: bool = False


def read_budget(**shares: object) -> dict[str, int | str]:
    try:
        return fields.read_each([(key, fields.SHARE.read, value) for key, value in shares.items() if value is not None])
    except fields.InvalidError as error:
        raise CommandError(str(error)) from None


def await_answer(ask: Callable[[], GateAnswer], seconds: float) -> GateAnswer:
    deadline = time.monotonic() + seconds
    answer = ask()
    while answer.pending and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
        answer = ask()
    return answer


def on_job(lookup: Lookup, jid: str, terms: GateTerms, args: Sequence[object] = ()) -> GateAnswer:
    recorded = lookup.require(jid)
    if "pillar" in read_arguments(args).keywords and (other := _other_pillar(lookup, recorded, list(args))):
        return GateAnswer(False, f"Job {jid} had {other}.")
    if recorded.started < terms.since:
        return GateAnswer(False, f"Job {jid} is older than max_age. Run it again, or raise max_age.")
    job = lookup.build_job(recorded, terms.fail_on)
    # An orchestration may have a step that only previews, beside those that do the work.
    worked = any(step.ran for step in job.steps) and not lookup.config.opts.get("test")
    if _is_dry_run(recorded) or (any(row.flags & DRY_RUN for row in recorded.current().values()) and not worked):
        return GateAnswer(False, f"Job {jid} was a dry run, which does not count.")
    if terms.budget and job.minions:
        rows = recorded.verdicts()
        answer = _apply_budget({minion: _verdict(jid, rows.get(minion), terms) for minion in job.minions}, terms)
        if job.rollout and job.rollout.reason:
            return GateAnswer(False, f"Job {jid} is a rollout that was {job.rollout.state}. {job.rollout.reason}")
        complete = job.settled or job.outstanding
        return answer if complete else GateAnswer(False, f"Job {jid} has not finished. {job.reason}", True)
    comment = " ".join(filter(None, [f"Job {jid} is {job.status}.", job.reason, *job.notes]))
    return GateAnswer(job.retcode == 0, comment, not job.settled)


def find_minions(config: MasterConfig, tgt: object, tgt_type: str) -> tuple[list[str], list[str]]:
    """Give the minions of a target, those below syndics too, and the `uncached` ones that may be in it."""
    minions = {*accepted_minions(config, tgt, tgt_type), *listed_without_key(config, tgt, tgt_type)}
    minions |= minions_below.surely_matched(config, tgt, tgt_type)
    return sorted(minions), uncached_minions(config, tgt, tgt_type, minions)


def on_fleet(
    lookup: Lookup, minions: list[str], fun: str, args: list[object], terms: GateTerms, uncached: Sequence[str] = ()
) -> GateAnswer:
    """Judge each minion by its latest `fun` with these arguments. An `uncached` one counts only against the gate."""
    if not minions:
        return GateAnswer(False, "No minion matched the target. salt-key -L lists the accepted ones.")
    found = _LatestJobs(lookup, fun, args, terms).verdicts([*minions, *uncached])
    left_out = {minion for minion in uncached if found[minion].passed}
    verdicts = {minion: each for minion, each in found.items() if minion not in left_out}
    answer = _apply_budget(verdicts, terms)
    if counted := verdicts.keys() & uncached:
        answer = answer._replace(comment=f"{answer.comment} {why_counted(counted)}")
    if unread := lookup.reader.gaps:
        # The part that cannot be read may hold a newer job that failed.
        return GateAnswer(
            False,
            f"A part of the ledger cannot be read, and it may hold a newer job. {' '.join(unread.values())}",
            True,
        )
    return answer


class _LatestJobs:
    """Finds and judges each minion's latest job of one function and arguments. Use an instance once."""

    def __init__(self, lookup: Lookup, fun: str, args: list[object], terms: GateTerms) -> None:
        self._lookup, self._reader, self._fun, self._args, self._terms = lookup, lookup.reader, fun, args, terms
        # In the records of release 0.2.0, the key covers the secrets too.
        self._keys = {entries.args_key(redaction.in_force().arguments(args, fun)), entries.args_key(args)}
        self._secrets = digests.of_job(lookup.config, fun, args, [redaction.REDACTED]).get("arguments")
        # A verdict from the future was stamped by a clock that has since been set back, and may be older than others.
        self._horizon = time.time() + _SKEW_SECONDS
        self._gaps = gaps.without_the_clocks(lookup.config)
        self._job = functools.cache(lambda jid: self._reader.job(jid) or RecordedJob(jid))
        self._kind = functools.cache(lambda jid: kind_of(self._job(jid)))
        self._other_pillar = functools.cache(lambda jid: _other_pillar(lookup, self._job(jid), args))
        self._rows, self._newer = functools.cache(self._read_rows), functools.cache(self._read_newer)

    def verdicts(self, minions: list[str]) -> dict[str, Verdict]:
        received = self._received(minions)
        verdicts = {minion: self._latest(minion, received[minion]) for minion in minions}
        passed = {minion: max(each.at for each in received[minion]) for minion in minions if verdicts[minion].passed}
        rebuilt = history.new_keys(self._lookup.config, self._reader, passed)
        return verdicts | {minion: Verdict("offline", reason=key.reason) for minion, key in rebuilt.items()}

    def _received(self, minions: list[str]) -> dict[str, list[Received]]:
        reader, fun, since = self._reader, self._fun, self._terms.since
        # A minion's newest job may have no verdict yet, or one that is still on its way to where the job's record is.
        # These are read first, so that one that settles meanwhile is found below.
        unsettled = reader.list_jobs(Filter(since=since, fun=fun, statuses=("running",), limit=1000))
        received = reader.latest(minions, fun, self._keys, since)
        if ahead := [minion for minion in minions if any(each.at > self._horizon for each in received[minion])]:
            for minion, earlier in reader.latest(ahead, fun, self._keys, since, self._horizon).items():
                received[minion] += earlier
        for job in (self._job(listed.jid) for listed in unsettled):
            if job.args_key in self._keys:
                dry = {row.minion for row in job.rows.values() if row.flags & DRY_RUN}
                for minion in (job.targets().keys() | self._rows(job.jid).keys()) & received.keys() - dry:
                    received[minion].append(Received(job.jid, job.started, job.started, PHASES["running"]))
        return received

    def _latest(self, minion: str, received: list[Received]) -> Verdict:
        """The job that started last must have passed, and so must the one that returned last."""
        by_start = sorted(received, key=lambda each: -each.started)
        by_return = sorted((each for each in by_start if each.phase >= RETURNED), key=lambda each: -each.at)
        counted = (
            next((each.jid for each in order if each.phase < RETURNED or minion in self._rows(each.jid)), None)
            for order in (by_start, by_return, [each for each in by_return if each.at <= self._horizon])
        )
        verdicts = [self._judge(jid, minion) for jid in dict.fromkeys(counted) if jid]
        within = " within max_age" * bool(self._terms.since)
        none = Verdict("offline", reason=f"It has run no {self._fun} with these arguments{within}.")
        return min(verdicts, key=lambda each: each.passed, default=none)

    def _judge(self, jid: str, minion: str) -> Verdict:
        """A minion whose latest job carried another release does not have this one, whatever it ran before."""
        if self._kind(jid).secrets not in (None, self._secrets):
            return Verdict("offline", reason=f"Its latest job of this kind, {jid}, had other values in its arguments.")
        if "pillar" in read_arguments(self._args).keywords:
            latest = work.jid if (work := self._newer(jid).get(minion)) and not work.identical else jid
            if other := self._other_pillar(latest):
                return Verdict("offline", reason=f"Its latest job of this kind, {latest}, had {other}.")
        verdict = _verdict(jid, self._rows(jid).get(minion), self._terms)
        if verdict.passed and (gap := first_since(self._gaps, self._job(jid).started)):
            why = f"A newer job than {jid} may have gone unseen, since {gap.why} after it. Run it again."
            return Verdict("offline", reason=why)
        return verdict

    def _read_rows(self, jid: str) -> dict[str, Row]:
        """For a rollout's retry, the rollout knows whether the check passed too."""
        whole = self._job(rollouts.part_of(self._job(jid)) or jid)
        while whole.rollout and (resumed := noted_jid(whole, CLAIM)) and self._job(resumed).rollout:
            whole = self._job(resumed)
        return self._job(jid).verdicts() | {minion: row for minion, row in whole.latest.items() if row.jid == jid}

    def _read_newer(self, jid: str) -> dict[str, NewerWork]:
        """The same work under another spelling, such as a `salt.state` step's, may have rolled the release back."""
        return newer_work(self._reader, self._fun, self._kind(jid), self._job(jid).started, {jid})


def _other_pillar(lookup: Lookup, job: RecordedJob, args: list[object]) -> str | None:
    """Say what pillar the job had, unless it is the one in `args`."""
    wanted = WorkKind.of(job.fun, args, digests.of_job(lookup.config, job.fun, args, args)).pillar
    found = kind_of(job).pillar
    return "a pillar that is not known" if found is None else "another pillar" if found != wanted else None


def _is_dry_run(job: RecordedJob) -> bool:
    return is_dry_run(job.fun, read_arguments(job.info.args))


def _verdict(jid: str, row: Row | None, terms: GateTerms) -> Verdict:
    if row is None:
        return Verdict("running", reason=f"It has not returned for job {jid} yet.")
    if unwanted := {row.status, *statuses_under(row)} & set(terms.fail_on):
        return Verdict("failed", "fail_on", f"Job {jid} has a result that is {listing(unwanted)}, which fail_on names.")
    return row.verdict._replace(reason=f"Job {jid} is {row.status}. {row.reason or ''}".strip())


def _apply_budget(verdicts: Mapping[str, Verdict], terms: GateTerms) -> GateAnswer:
    budgets = {"of the gate": {"match": {}, "reason": "", **terms.budget}}
    unwanted = [minion for minion, verdict in verdicts.items() if verdict.policy == "fail_on"]
    whole = roll_up(verdicts, budgets, never_excused=unwanted).verdict
    passed = sum(verdict.passed for verdict in verdicts.values())
    comment = f"{passed} of {len(verdicts)} minions passed. {whole.reason if passed < len(verdicts) else ''}"
    return GateAnswer(whole.passed, comment.strip(), any(verdict.status == "running" for verdict in verdicts.values()))
