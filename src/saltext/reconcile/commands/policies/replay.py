"""`replay`: shows which recorded verdicts a set of policies would change."""

import time
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from msgspec import structs

from saltext.reconcile.commands.arguments import read_count, read_time
from saltext.reconcile.commands.policies.pillar_files import read_files
from saltext.reconcile.commands.policies.reevaluate import Reevaluation, reevaluate
from saltext.reconcile.commands.policies.stored_returns import (
    Case,
    Proposal,
    as_declared,
    job_cases,
    reevaluate_own_state,
    step_cases,
    with_what_the_minion_saw,
)
from saltext.reconcile.judge.budgets import relevant
from saltext.reconcile.judge.returns import judge
from saltext.reconcile.judge.rollup import judge_step
from saltext.reconcile.ledger.database import Filter
from saltext.reconcile.ledger.jobs import build_job
from saltext.reconcile.ledger.records import STAND_IN, RecordedJob
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.judging import MasterJudge, job_result, policy_store
from saltext.reconcile.model.answers import Change, NotReplayed, Replay, Sample
from saltext.reconcile.model.errors import CommandError
from saltext.reconcile.model.job import Job, Step, timestamp
from saltext.reconcile.model.returns import Return, read_arguments
from saltext.reconcile.model.status import PASSING, SILENT, Verdict, together
from saltext.reconcile.policy import language
from saltext.reconcile.policy.rulebook import NO_RULES
from saltext.reconcile.policy.store import MASTER
from saltext.reconcile.storage.lookup import Lookup
from saltext.reconcile.text import brief

DIRECTIONS = ("red_to_green", "green_to_red", "other")
MAX_GROUPS = 200
_SAMPLES = 5
WHY_NOT = {
    "passed-not-kept": "They passed, and their returns are no longer kept. keep_returns: all keeps them.",
    "failed-not-kept": "They did not pass, and their returns are no longer kept, or were secret or too large to keep.",
    "not-reproduced": "The ledger lacks something that their verdicts depended on, such as a secret argument.",
    "step-test": "They are steps that Salt's own test of the step decided, or their check_cmd.",
    "step-rescue": "They are steps that a rescued_by policy decides, which takes the orchestration's own run.",
}


def replay(config: MasterConfig, file: object, since: object, limit: object) -> Replay:
    """It exits 0 whatever would change."""
    wanted = Filter(since=read_time("since", since), limit=read_count("limit", limit))
    policies, notes = _policies(config, file)
    with Lookup(config) as lookup:
        run = _Replay(lookup, Proposal(config, policies, with_audit=True))
        listed = lookup.reader.list_jobs(wanted._replace(limit=wanted.limit + 1))
        for each in listed[: wanted.limit]:
            if job := lookup.reader.job(each.jid):
                run.job(job)
        notes += lookup.gap_notes()
    if len(listed) > wanted.limit:
        notes.append(f"Only the newest {wanted.limit} jobs were replayed. Raise limit= to go further back.")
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
        jobs=len(listed[: wanted.limit]),
        replayed=run.replayed,
        totals={way: sum(group.count for group in changes[way]) for way in DIRECTIONS},
        red_to_green=red_to_green,
        green_to_red=green_to_red,
        other=other,
        not_replayed=[NotReplayed(cause, count, WHY_NOT[cause]) for cause, count in run.left_out.most_common()],
        notes=notes,
    )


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
        self._lookup, self._proposal = lookup, proposal
        # The new policies are for future jobs, so those that have expired by today do not count.
        self._run_context = MasterJudge.of(lookup.config).run_context()
        self.replayed = 0
        self.left_out: Counter[str] = Counter()
        self.groups: dict[tuple[object, ...], Change] = {}

    def job(self, recorded: RecordedJob) -> None:
        # A rollout's retries and checks are replayed as the jobs that they are.
        recorded = replace(recorded, rollout=None, retries={}, latest={})
        job = build_job(recorded, time.time())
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
        book = self._proposal.book(case.owner)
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
        budgets = relevant(self._proposal.book(MASTER).budgets, subject, self._run_context.today)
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
            return "passed-not-kept" if step.verdict.passed else "failed-not-kept"
        old = whole.book and reevaluate_own_state(whole.raw, step, whole.book, whole.run_context)
        new = reevaluate_own_state(whole.raw, step, self._proposal.book(MASTER), self._run_context)
        return "not-reproduced" if new is None or (old and old.verdict.status != step.status) else new.verdict

    def _step_on_jobs(self, step: Step, whole: Case | None) -> Verdict | str | None:
        recorded = step.verdict
        cases = [case for case in step_cases(self._lookup, step) if not case.silent]
        if any(case.job.fun.startswith("runner.state.") for case in cases):
            return None
        old = {minion: entry.verdict for minion, entry in step.minions.items()}
        new = {minion: verdict for minion, verdict in old.items() if verdict.status in SILENT}
        old_book = whole.book if whole and whole.book else policy_store(self._lookup.config).book(MASTER)
        policy = next((r for layer in old_book.policy_layers for r in layer.rules if r.name == recorded.policy), None)
        if policy and "rescued_by" in policy.when:
            return "step-rescue"
        for case in cases:
            if isinstance(ret := self._evidence(case), str):
                return ret
            reevaluation = reevaluate(ret, self._proposal.book(case.owner), self._run_context, case.step)
            if reevaluation.findings[-1].decision.rescues:
                return "step-rescue"
            new[case.minion] = reevaluation.verdict
        if not new or old.keys() - new.keys():
            return "passed-not-kept" if recorded.passed else "failed-not-kept"
        if not old:
            return together(new.values())

        known = as_declared(step)
        sent = job_result(cases[0].job.fun, cases[0].job.info.args) if cases else job_result(known.name, ())
        subject = known.around(sent)
        then = whole.run_context.today if whole else self._run_context.today
        if judge_step(known, old, relevant(old_book.budgets, subject, then)).verdict.status != recorded.status:
            return "step-test"
        budgets = relevant(self._proposal.book(MASTER).budgets, subject, self._run_context.today)
        return judge_step(known, new, budgets).verdict
