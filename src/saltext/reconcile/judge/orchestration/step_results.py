"""Judges a step of an orchestration as a whole, from its minions' returns and Salt's own result."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from saltext.reconcile.judge.budgets import relevant
from saltext.reconcile.judge.context import RunContext
from saltext.reconcile.judge.marks import HIDDEN_BY_NO_LOG, StateResult, read_verdict
from saltext.reconcile.judge.rollup import Rollup, judge_step
from saltext.reconcile.judge.runners import as_runner_return
from saltext.reconcile.judge.state_runs.states import comment_of, find_states
from saltext.reconcile.judge.step_returns import ON_MINIONS, DeclaredStep, Member, judge_member
from saltext.reconcile.model.job import MinionResult
from saltext.reconcile.model.returns import Return
from saltext.reconcile.model.status import Verdict, together
from saltext.reconcile.model.step_records import StepResult
from saltext.reconcile.policy.result import Result
from saltext.reconcile.policy.rulebook import Rulebook
from saltext.reconcile.redaction import quote

# The data of a minion's return event.
ReturnEvent = Mapping[str, Any]

BUILTIN = "step-result"
_REJECTED = re.compile(r"failed on minions: (.*?)(?: Function \S+ ran on |\n|$)")


class Answers(NamedTuple):
    """What came back from a step's targets: each return event, and the verdict on each minion that sent none."""

    returns: Mapping[str, ReturnEvent]
    silent: Mapping[str, Verdict]
    # A resumed step is not sent to these minions, which passed it in an earlier run.
    reused: Mapping[str, MinionResult] = {}


@dataclass(frozen=True)
class StepJudge:
    """Judges one try of one step, by either the enforced rules or the audited ones."""

    step: DeclaredStep
    # This is the job that the step starts, with the master's id and no return.
    call: Return
    # This is the same job as the `match` of a budget sees it.
    job: Result
    # This gives the rules for a minion, or for None the master's own.
    rulebook: Callable[[str | None], Rulebook]
    run_context: RunContext
    dry_run: bool
    no_log: bool
    # Masters below this one may have judged a return by policies that this one has never seen.
    has_syndics: bool
    # This is the name of the step's `fail_function`, and the function.
    fail_function: tuple[str, Callable[[object], object]] | None
    # The step ran an orchestration, and this verdict on it takes the place of its return.
    nested: Verdict | None = None
    _judged: dict[str, Member] = field(default_factory=dict, init=False)

    def result(self, answers: Answers, state: StateResult) -> StepResult | None:
        """`state` is Salt's result. Give None if nothing ran, as after a wrong argument or a target that is empty."""
        members = self._minions(answers, state) if self.step.state in ON_MINIONS else self._master(state)
        if not members:
            return None
        if self.no_log:
            members = {minion: _without_output(member) for minion, member in members.items()}
        rollup = self._roll_up({minion: member.verdict for minion, member in members.items()})
        verdict = rollup.verdict
        if verdict.passed != (state["result"] is not False):
            verdict, rollup = self._against_salt(rollup, members, answers, state)
        failed = (m for m, member in members.items() if not member.verdict.passed and m not in self.step.fail_minions)
        return StepResult(
            verdict,
            _minion_results(members, answers, rollup) if self.step.state in ON_MINIONS else {},
            rollup.allowance.overspent,
            {minion: members[minion].rescues for minion in failed},
            self.dry_run or any(member.dry_run for member in members.values()),
            sorted(frozenset().union(*(member.statuses for member in members.values()))),
        )

    def _against_salt(
        self, rollup: Rollup, members: Mapping[str, Member], answers: Answers, state: StateResult
    ) -> tuple[Verdict, Rollup]:
        """The minions' verdicts give another result than Salt's. That stands only if a rule accounts for it."""
        verdict, salt_passed = rollup.verdict, not rollup.verdict.passed
        by_rule = verdict.policy or any(member.verdict.policy for member in members.values())
        by_author = verdict.status == "warning" and bool(answers.returns or answers.reused)
        if by_rule or (self.rulebook(None).has_builtin(BUILTIN) and (salt_passed or by_author)):
            return verdict._replace(policy=verdict.policy or f"builtin:{BUILTIN}"), rollup
        reason = f"Salt passed it. {verdict.reason}" if salt_passed else quote(comment_of(state))
        return Verdict("warning" if salt_passed else "failed", None, reason, verdict.changed), Rollup(verdict)

    def has_failed(self, answers: Answers) -> bool:
        """Tell whether the step has failed, however the minions that are still `running` turn out."""
        returned = {minion: self._member(minion, event).verdict for minion, event in answers.returns.items()}
        reused = {minion: result.verdict for minion, result in answers.reused.items()}
        return not self._roll_up({**reused, **answers.silent, **returned}, hopeful=True).verdict.passed

    def judge_late(self, minion: str, event: ReturnEvent) -> MinionResult:
        """Judge a return that came after the step had ended, so that Salt's step never tested it."""
        verdict = self._member(minion, event).verdict
        if verdict.passed and self.fail_function and not self.fail_function[1](event["return"]):
            verdict = Verdict("failed")
        del self._judged[minion]  # The minion may get the job again.
        return _minion_result(minion, verdict, event, Rollup(verdict))

    def _roll_up(self, verdicts: Mapping[str, Verdict], hopeful: bool = False) -> Rollup:
        if self.step.state not in ON_MINIONS:
            return Rollup(together(verdicts.values()))
        book = self.rulebook(None)
        budgets = relevant(book.budgets, self.job, self.run_context.today, book.occasion, verdicts)
        return judge_step(self.step, verdicts, budgets, hopeful)

    def _minions(self, answers: Answers, state: StateResult) -> dict[str, Member]:
        if state["result"] is False and not (answers.returns or answers.silent):
            return {}  # Nothing was sent, and the minions that passed earlier must not hide that.
        known = {**{minion: result.verdict for minion, result in answers.reused.items()}, **answers.silent}
        members = {minion: Member(each, statuses=frozenset([each.status])) for minion, each in known.items()}
        members |= {minion: self._member(minion, event) for minion, event in answers.returns.items()}
        # Salt may know of a failure that we do not: `fail_function` is the step's own test of each return.
        found = _REJECTED.search(comment_of(state))
        for minion in found[1].split(", ") if found else ():
            if minion in answers.returns and members[minion].verdict.passed:
                members[minion] = self._rejected(answers.returns[minion], members[minion])
        return dict(sorted(members.items()))

    def _rejected(self, event: ReturnEvent, member: Member) -> Member:
        """Judge a minion that we pass and Salt's step does not."""
        if self.fail_function and event["return"] is not False:
            name, passes = self.fail_function
            if not (event.get("retcode") and passes(event["return"])):
                return Member(Verdict("failed", reason=f"Its return did not pass the fail_function {name}."))
        return member if member.verdict.policy else Member(Verdict("failed", reason="Salt's step rejected its return."))

    def _member(self, minion: str, event: ReturnEvent) -> Member:
        if minion not in self._judged:
            ret = replace(Return.from_load(event), daemonless=self.call.daemonless)
            rewritten = event.get("reconcile")
            if rewritten and isinstance(ret.fun, str) and not find_states(ret.value):
                # States carry their own marks. For a function, judging starts again from its first retcode.
                relayed = read_verdict(rewritten) if self.has_syndics else None
                ret = replace(ret, retcode=rewritten["raw_retcode"], success=None, relayed=relayed)
            self._judged[minion] = judge_member(self.step, ret, self.rulebook(minion), self.run_context)
        return self._judged[minion]

    def _master(self, state: StateResult) -> dict[str, Member]:
        changes = state.get("changes")
        if not isinstance(changes, dict) or "return" not in changes:
            return {}
        ret = as_runner_return(replace(self.call, value=changes["return"], retcode=0, success=state["result"]))
        if self.nested is not None:
            ret = replace(self.call, value=None, retcode=int(not self.nested.passed), relayed=self.nested)
        return {ret.minion: judge_member(self.step, ret, self.rulebook(None), self.run_context)}


def _minion_results(members: Mapping[str, Member], answers: Answers, rollup: Rollup) -> dict[str, MinionResult]:
    return {
        minion: answers.reused.get(minion)
        or _minion_result(minion, each.verdict, answers.returns.get(minion, {}), rollup)
        for minion, each in members.items()
    }


def _minion_result(minion: str, verdict: Verdict, event: ReturnEvent, rollup: Rollup) -> MinionResult:
    raw_retcode = event["reconcile"]["raw_retcode"] if "reconcile" in event else event.get("retcode")
    excused, allowed = minion in rollup.within_budget, minion in rollup.allowed
    not_reached = verdict.status == "busy" and not event
    return MinionResult(*verdict, raw_retcode, within_budget=excused, allowed=allowed, not_reached=not_reached)


def _without_output(member: Member) -> Member:
    """A policy's reason is its author's text. Any other may quote the return."""
    verdict = member.verdict
    quotes = verdict.reason and (verdict.policy is None or verdict.policy.startswith("builtin:"))
    return member._replace(verdict=verdict._replace(reason=HIDDEN_BY_NO_LOG)) if quotes else member
