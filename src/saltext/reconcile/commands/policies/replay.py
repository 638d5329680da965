"""`replay`: shows which recorded verdicts a set of policies would change."""

import contextlib
import itertools
import time
from collections import Counter
from collections.abc import Generator, Iterable, Mapping
from dataclasses import replace

from msgspec import structs

from saltext.reconcile.commands.arguments import read_count, read_time
from saltext.reconcile.commands.policies.pillar_files import read_files
from saltext.reconcile.commands.policies.reevaluate import Reevaluation, policies_of, reevaluate
from saltext.reconcile.commands.policies.stored_returns import (
    Case,
    Proposal,
    as_declared,
    job_cases,
    reevaluate_own_state,
    step_cases,
    with_what_the_minion_saw,
)
from saltext.reconcile.judge.budgets import Budgets, relevant
from saltext.reconcile.judge.context import utc_date
from saltext.reconcile.judge.restarts import judge_restart, longest_wait, restart_policies
from saltext.reconcile.judge.returns import judge
from saltext.reconcile.judge.rollup import judge_step
from saltext.reconcile.ledger.database import Filter
from saltext.reconcile.ledger.jobs import build_job
from saltext.reconcile.ledger.records import STAND_IN, RecordedJob
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.judging import MasterJudge, job_result, policy_store
from saltext.reconcile.model.answers import Change, NotReplayed, Replay, Sample
from saltext.reconcile.model.errors import CommandError
from saltext.reconcile.model.job import Job, MinionResult, Step, timestamp
from saltext.reconcile.model.returns import Return, read_arguments
from saltext.reconcile.model.status import PASSING, SILENT, Verdict, together
from saltext.reconcile.policy import language
from saltext.reconcile.policy.result import Result
from saltext.reconcile.policy.rulebook import NO_RULES, Rulebook
from saltext.reconcile.policy.store import MASTER
from saltext.reconcile.storage.lookup import Lookup
from saltext.reconcile.storage.trial import Trial
from saltext.reconcile.text import brief

DIRECTIONS = ("red_to_green", "green_to_red", "other")
MAX_GROUPS = 200
_SAMPLES = 5
WHY_NOT = {
    "passed-not-kept": "They passed, and their returns are no longer kept. keep_returns: all keeps them.",
    "failed-not-kept": "They did not pass, and their returns are no longer kept, or were secret or too large to keep.",
    "not-reproduced": "The ledger lacks something that their verdicts depended on, such as a secret argument.",
    "step-test": "They are steps that Salt's own test of the step decided, or their check_cmd.",
    "step-restart": "They are steps that would have waited longer for a minion to restart than they did.",
    "step-rescue": "They are steps that a rescued_by policy decides, which takes the orchestration's own run.",
}


def replay(config: MasterConfig, file: object, since: object, limit: object) -> Replay:
    """It exits 0 whatever would change."""
    wanted = Filter(since=read_time("since", since), limit=read_count("limit", limit))
    trial = None if config.configured else Trial(config, audits=True)
    policies, notes = _policies(config, file)
    with Lookup(config) as lookup:
        run = _Replay(lookup, Proposal(config, policies, with_audit=True))
        with contextlib.closing(_jobs(lookup, trial, wanted)) as jobs:
            for job in itertools.islice(jobs, wanted.limit):
                run.job(job)
            if next(jobs, None):
                notes.append(f"Only the newest {wanted.limit} jobs were replayed. Raise limit= to go further back.")
        notes += lookup.gap_notes()
    if trial:
        notes += ["This master runs no engine, so each change is from Salt's own result in its job cache."]
        notes += trial.notes()
    if any(spec.get("mode") == "audit" for kind in ("policies", "budgets") for spec in policies[kind].values()):
        notes.append("Policies and budgets in audit mode are replayed as if they were enforced.")
    changes: dict[str, list[Change]] = {way: [] for way in DIRECTIONS}
    for group in sorted(run.groups.values(), key=lambda group: -group.count):
        changes[_direction(group.was, group.becomes)].append(group)
    if any(len(each) > MAX_GROUPS for each in changes.values()):
        notes.append(f"Only the {MAX_GROUPS} largest groups of each kind are listed. The totals count them all.")
    red_to_green, green_to_red, other = (changes[way][:MAX_GROUPS] for way in DIRECTIONS)
    return Replay(
        revision=language.revision(policies),
        since=timestamp(wanted.since) if wanted.since else None,
        jobs=run.jobs,
        replayed=run.replayed,
        totals={way: sum(group.count for group in changes[way]) for way in DIRECTIONS},
        red_to_green=red_to_green,
        green_to_red=green_to_red,
        other=other,
        not_replayed=[NotReplayed(cause, count, WHY_NOT[cause]) for cause, count in run.left_out.most_common()],
        notes=notes,
    )


def _jobs(lookup: Lookup, trial: Trial | None, wanted: Filter) -> Generator[RecordedJob, None, None]:
    """A master that runs no engine may still have the ledger of one, whose jobs are the older ones."""
    listed = dict.fromkeys(each.jid for each in lookup.reader.list_jobs(wanted._replace(limit=wanted.limit + 1)))
    if trial:
        yield from (job.recorded for job in trial.jobs(wanted) if job.recorded.jid not in listed)
    yield from filter(None, map(lookup.reader.job, listed))


def _direction(old: str, new: str) -> str:
    return "other" if (old in PASSING) == (new in PASSING) else "red_to_green" if new in PASSING else "green_to_red"


def _differs(old: Verdict, new: Verdict) -> bool:
    return (old.status, old.policy, bool(old.reboot)) != (new.status, new.policy, bool(new.reboot))


def _policies(config: MasterConfig, file: object) -> tuple[language.PolicySet, list[str]]:
    if file is None:
        return policy_store(config).policy_set(policy_store(config).revision(MASTER)), []
    reading = read_files(config, file)
    if reading.policies is None:
        more = " reconcile.check lists the rest." if len(reading.errors) > 1 else ""
        raise CommandError(f"Nothing was replayed. {reading.errors[0].describe()}{more}", 1)
    return reading.policies, [warning.describe() for warning in reading.warnings]


class _Replay:
    def __init__(self, lookup: Lookup, proposal: Proposal) -> None:
        self._lookup, self._proposal, self._master = lookup, proposal, MasterJudge.of(lookup.config)
        # The new policies are for future jobs, so those that have expired by today do not count.
        self._run_context = self._master.run_context()
        self.jobs = self.replayed = 0
        self.left_out: Counter[str] = Counter()
        self.groups: dict[tuple[object, ...], Change] = {}

    def job(self, recorded: RecordedJob) -> None:
        # A rollout's retries and checks are replayed as the jobs that they are.
        recorded = replace(recorded, rollout=None, retries={}, latest={})
        job = build_job(recorded, time.time())
        self.jobs += 1
        cases = [case for case in job_cases(self._lookup, recorded, job) if not case.silent]
        what = brief(" ".join([recorded.fun, *read_arguments(job.args).texts()]), 160)
        for step in job.steps:
            self._step(job.jid, step, cases[0] if cases else None)
        if not job.steps:
            self._budgets(recorded, job, {case.minion: self._return(case, what) for case in cases}, what)

    def _change(self, scope: str, what: str, old: Verdict, new: Verdict, jid: str, minion: str | None = None) -> None:
        if _differs(old, new):
            key = (scope, what, old[:2], new[:2], new.reboot)
            group = self.groups.get(key) or Change(scope, what, *old[:3], *new[:3], bool(new.reboot), 0, [])
            samples = [*group.samples, Sample(jid, minion)][:_SAMPLES]
            self.groups[key] = structs.replace(group, count=group.count + 1, samples=samples)

    def _evidence(self, case: Case) -> Return | str:
        """Find the form of the return from which the old rules give the recorded verdict, or say why there is none."""
        if case.raw is None or case.arrived is None:
            return "passed-not-kept" if case.verdict.passed and not case.verdict.policy else "failed-not-kept"
        if case.row.flags & STAND_IN:  # It comes from the job cache, which lacks what Salt first said.
            return "not-reproduced"
        if case.book is None:
            return case.raw
        known = [case.verdict[:2], *([case.audit[:2]] if case.audit else ())]
        forms = [case.raw]
        if case.arrived is not case.raw:
            forms.append(with_what_the_minion_saw(case.raw, case.arrived))
        # An SLS that has changed since the job will do, if it leads to the same verdict.
        contexts = (case.run_context._replace(published=None, arrived=None), case.run_context)
        for ret, context in ((form, each) for form in forms for each in contexts):
            for book in filter(None, (case.book, case.audit and case.book.trial, NO_RULES if case.audited else None)):
                again = reevaluate(ret, book, context, case.step) if case.step else judge(ret, book, context)
                if again.verdict[:2] in known:
                    return ret
        return "not-reproduced"

    def _return(self, case: Case, what: str) -> Verdict:
        ret = self._evidence(case)
        if isinstance(ret, str):
            self.left_out[ret] += 1
            return case.verdict
        self.replayed += 1
        book = self._proposal.book(case.owner, case.occasion)
        judgement = judge(ret, book, self._run_context)
        new = judgement.verdict
        self._change("return", what, case.verdict, new, case.job.jid, case.minion)
        if case.book and not case.verdict.passed and not new.passed and len(judgement.all_parts()) > 1:
            # The run still fails, but a state in it may go from failing to passing, or the other way.
            self._states(case, reevaluate(ret, case.book, case.run_context), reevaluate(ret, book, self._run_context))
        return new

    def _states(self, case: Case, old: Reevaluation, new: Reevaluation) -> None:
        for before, after in zip(old.findings, new.findings, strict=True):
            if before.verdict.passed != after.verdict.passed:
                self._change("state", after.label, before.verdict, after.verdict, case.job.jid, case.minion)

    def _budgets(self, recorded: RecordedJob, job: Job, verdicts: Mapping[str, Verdict], what: str) -> None:
        subject = job_result(recorded.fun, job.args)
        budgets = self._proposed_budgets(subject, recorded.started, job.minions)
        if not job.settled or not (budgets or recorded.info.budgets):
            return
        rows = {
            key: row._replace(status=new.status, policy=new.policy, reason=new.reason) if new else row
            for key, row in recorded.rows.items()
            for new in [verdicts.get(row.minion)]
        }
        after = build_job(replace(recorded, rows=rows, info=replace(recorded.info, budgets=budgets)), time.time())
        if any((each.policy or "").startswith("budget:") for each in (job, after)):
            self._change("job", what, job.verdict, after.verdict, job.jid)

    def _proposed_budgets(self, subject: Result, started: float, minions: Iterable[str]) -> Budgets:
        occasion = self._master.occasion(started, may_wait=True)
        budgets = self._proposal.book(MASTER, occasion).budgets
        return relevant(budgets, subject, self._run_context.today, occasion, minions)

    def _step(self, jid: str, step: Step, whole: Case | None) -> None:
        """A nested orchestration is a job of its own, and a step that was skipped has nothing to judge."""
        if step.skipped or step.ran is False:
            return
        new = self._step_on_jobs(step, whole) if step.jids or step.minions else self._own_state(step, whole)
        if isinstance(new, str):
            self.left_out[new] += 1
        elif new is not None:
            self.replayed += 1
            old = step.verdict
            # A step that only repeats its minions' verdict has not changed just because it names no rule.
            if old.status != new.status or (new.policy and old.policy != new.policy):
                self._change("step", f"{brief(step.id, 100)} ({step.state})", old, new, jid)

    def _own_state(self, step: Step, whole: Case | None) -> Verdict | str:
        if whole is None or whole.raw is None:
            return _not_kept(step.verdict)
        old = whole.book and reevaluate_own_state(whole.raw, step, whole.book, whole.run_context)
        new = reevaluate_own_state(whole.raw, step, self._proposal.book(MASTER, whole.occasion), self._run_context)
        return "not-reproduced" if new is None or (old and old.verdict.status != step.status) else new.verdict

    def _step_on_jobs(self, step: Step, whole: Case | None) -> Verdict | str | None:
        cases = [case for case in step_cases(self._lookup, step) if not case.silent]
        if any(case.job.fun.startswith("runner.state.") for case in cases):
            return None
        old_book = whole.book if whole and whole.book else policy_store(self._lookup.config).book(MASTER)
        if any(rule.name == step.policy and "rescued_by" in rule.when for rule in policies_of(old_book)):
            return "step-rescue"
        new = self._returned_to_step(cases)
        if isinstance(new, str):
            return new
        if step.minions:
            sent = self._lookup.reader.job(step.jids[-1]) if step.jids else None
            return self._step_of_minions(step, new, old_book, sent or RecordedJob("", step.name))
        return together(new.values()) if new else _not_kept(step.verdict)

    def _returned_to_step(self, cases: list[Case]) -> dict[str, Verdict] | str:
        new = {}
        for case in cases:
            if isinstance(ret := self._evidence(case), str):
                return ret
            again = reevaluate(ret, self._proposal.book(case.owner, case.occasion), self._run_context, case.step)
            if again.findings[-1].decision.rescues:
                return "step-rescue"
            new[case.minion] = again.verdict
        return new

    def _step_of_minions(
        self, step: Step, returned: Mapping[str, Verdict], old_book: Rulebook, sent: RecordedJob
    ) -> Verdict | str:
        """`returned` has the new verdict on each minion that returned, and `sent` is the step's last job."""
        known, occasion = as_declared(step), self._master.occasion(sent.started, may_wait=True)
        subject = known.around(job_result(sent.fun, sent.info.args))
        old, new = {minion: entry.verdict for minion, entry in step.minions.items()}, dict(returned)
        for minion, entry in step.minions.items():
            if entry.status in SILENT or entry.restarted_after is not None:
                books = old_book.on(occasion), self._proposal.book(minion, occasion)
                if (verdict := self._silent_in_step(subject, minion, entry, *books)) is None:
                    return "step-restart"
                new[minion] = verdict
        if old.keys() - new.keys():
            return _not_kept(step.verdict)
        then = relevant(old_book.budgets, subject, utc_date(occasion.started), occasion, old)
        if judge_step(known, old, then).verdict.status != step.status:
            return "step-test"
        return judge_step(known, new, self._proposed_budgets(subject, sent.started, new)).verdict

    def _silent_in_step(
        self, subject: Result, minion: str, entry: MinionResult, old: Rulebook, new: Rulebook
    ) -> Verdict | None:
        """Give None if the new policies would wait for a restart for longer than the step did."""
        silence = Verdict("lost", reason="It sent no return.") if entry.passed else entry.verdict
        before, now = (restart_policies(subject, minion, silence, book, self._run_context.today) for book in (old, new))
        if entry.restarted_after is None:
            return None if longest_wait(now) > longest_wait(before) else silence
        return judge_restart(silence, now, entry.restarted_after)


def _not_kept(verdict: Verdict) -> str:
    return "passed-not-kept" if verdict.passed else "failed-not-kept"
