"""Judges what one minion returned to a step of an orchestration."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from saltext.reconcile.judge.calls.by_contract import BY_LOOKUP
from saltext.reconcile.judge.context import RunContext
from saltext.reconcile.judge.returns import Judgement, judge
from saltext.reconcile.judge.runs import was_cut_short
from saltext.reconcile.model.returns import Return, read_arguments
from saltext.reconcile.model.status import PASSING, Verdict
from saltext.reconcile.policy.result import Result
from saltext.reconcile.policy.rulebook import Decision, Rulebook, choose
from saltext.reconcile.policy.rules import STEP_KEYS, Rule

ON_MINIONS = ("salt.state", "salt.function")
ON_THE_MASTER = ("salt.runner", "salt.wheel")
ROLLOUT = "reconcile.rollout"
# These steps start a job, and the ledger has a note of each of their tries.
START_A_JOB = (*ON_MINIONS, *ON_THE_MASTER, ROLLOUT)


@dataclass(slots=True, frozen=True)
class DeclaredStep:
    """A step as its SLS declares it, with the options that let its minions fail."""

    state: str
    id: str
    name: str
    sls: str | None
    fail_minions: frozenset[str] = frozenset()
    allow_fail: int = 0
    expect_minions: bool = True

    def around(self, result: Result) -> Result:
        """Give `result` the step's id and names, so that the step's policies and budgets can match it."""
        return replace(result, state=self.state, id=self.id, name=self.name, sls=self.sls)


class Member(NamedTuple):
    """One minion's part in a step."""

    verdict: Verdict
    # Each `rescued_by` policy that otherwise fits adds the id of its rescuing step, and the verdict it would give.
    rescues: tuple[tuple[str, Verdict], ...] = ()
    statuses: frozenset[str] = frozenset()
    dry_run: bool = False


def judge_member(step: DeclaredStep, ret: Return, book: Rulebook, run_context: RunContext) -> Member:
    """A minion keeps the verdict on its return, unless a policy that matches the step says otherwise."""
    judgement = judge(ret, book, run_context)
    result = step.around(_as_one(ret, judgement))
    if judgement.of_function:
        # A function's return is one result, so all policies compete for it, those for the step among them.
        fallback = book.shipped_decision(result, run_context.today)
        if ret.relayed and book.active:
            fallback = Decision(ret.relayed)
        elif ret.value is False and step.state == "salt.function" and _only_answered(fallback.verdict):
            fallback = Decision(Verdict("failed", reason=f"{ret.fun} returned False."))
        policies = book.fitting_policies(result, fallback.verdict.status, run_context.today)
    else:
        fallback = Decision(judgement.verdict)
        fitting = _step_policies(result, book, run_context)
        cut_short = bool(fitting) and was_cut_short(ret, judgement, run_context)
        policies = [rule for rule in fitting if _may_overrule(rule, judgement, cut_short)]
    decision = choose(policies, result, fallback)
    rescues = tuple((rule.when["rescued_by"], rule.verdict(result)) for rule in decision.rescues)
    statuses = judgement.statuses() if decision.verdict == judgement.verdict else {decision.verdict.status}
    return Member(decision.verdict, rescues, frozenset(statuses), judgement.dry_run)


def _only_answered(verdict: Verdict) -> bool:
    """Whether a function simply worked. Salt's step still fails if its answer is False, and authors rely on that."""
    return verdict.passed and verdict.policy in (None, BY_LOOKUP)


def _step_policies(run: Result, book: Rulebook, run_context: RunContext) -> list[Rule]:
    """List the policies for a state run as a whole. All others have already been tried on its states."""
    fitting = book.fitting_policies(run, run.salt_verdict.status, run_context.today)
    return [rule for rule in fitting if any(key in rule.match for key in STEP_KEYS)]


def _may_overrule(rule: Rule, run: Judgement, cut_short: bool) -> bool:
    if rule.outcome not in PASSING:
        return True
    for part in run.all_parts():
        # Skipped work passes only where a policy names the failure itself.
        held = cut_short or part.result.skipped or part.verdict != part.decision.verdict
        if held and not {"status", "rescued_by"} & rule.when.keys():
            return False
        other = part.decision.rule
        if other and other.outcome == "failed" and other.origin in ("master", "minion"):
            binding = other.origin == "master" and rule.origin == "minion"
            if binding or other.precedence < rule.precedence:
                return False
    return True


def _as_one(ret: Return, judgement: Judgement) -> Result:
    """Treat a whole return as one result. A state run has the exit code that all its failed states share."""
    if part := judgement.of_function:
        return part.result
    parts = judgement.all_parts()
    failed = [part.result for part in parts if not part.verdict.passed]
    codes = {result.retcode for result in failed}
    return Result(
        ret.minion,
        str(ret.fun),
        read_arguments(ret.args).texts(),
        ret.value,
        judgement.verdict,
        command=failed[0].command if len(failed) == 1 else None,
        retcode=codes.pop() if len(codes) == 1 else None,
        texts=tuple(text for result in failed or [part.result for part in parts] for text in result.texts),
        hidden=not failed or any(result.hidden for result in failed),
    )
