"""Evaluates a stored return again, and records which rules matched each result."""

from collections.abc import Iterator
from typing import NamedTuple

from saltext.reconcile.judge.context import RunContext
from saltext.reconcile.judge.returns import judge
from saltext.reconcile.judge.step_returns import DeclaredStep, judge_member
from saltext.reconcile.model.returns import Return
from saltext.reconcile.model.status import Verdict
from saltext.reconcile.policy.result import Result
from saltext.reconcile.policy.rulebook import Decision, Rulebook
from saltext.reconcile.policy.rules import Rule
from saltext.reconcile.text import brief


class Finding(NamedTuple):
    """One result and its verdict."""

    result: Result
    verdict: Verdict
    # The rules decided this for the result alone, before the rest of its run was considered.
    decision: Decision
    # It would have this status without policies.
    status: str
    # It was judged before it reached the master.
    earlier: bool = False
    # It is a whole state run, as a step's policies see it.
    whole_run: bool = False

    @property
    def label(self) -> str:
        result = self.result
        if result.id is not None:
            return f"{brief(result.id, 100)} ({brief(result.state, 60)})"
        what = result.command.text if result.command else " ".join(result.args)
        return brief(f"{result.fun} {what[:400]}", 160)


class Reevaluation(NamedTuple):
    verdict: Verdict
    findings: list[Finding]


class RecordingRulebook(Rulebook):
    """A copy of a rulebook that records each result that policies are tried on, and its status without them."""

    def __init__(self, book: Rulebook) -> None:
        self.__dict__.update(book.__dict__)
        self.seen: list[tuple[Result, str]] = []

    def fitting_policies(self, result: Result, status: str, today: str) -> list[Rule]:
        self.seen.append((result, status))
        return super().fitting_policies(result, status, today)


def reevaluate(ret: Return, book: Rulebook, run_context: RunContext, step: DeclaredStep | None = None) -> Reevaluation:
    """Judge `ret`, by itself or as one minion's part in `step`, and list every result in it."""
    judgement = judge(ret, book, run_context, thorough=True)
    findings = [
        Finding(
            part.result,
            part.verdict,
            part.decision,
            book.shipped_decision(part.result, run_context.today).verdict.status,
            part.earlier is not None,
        )
        for part in judgement.all_parts()
    ]
    if step is None:
        return Reevaluation(judgement.verdict, findings)
    recording = RecordingRulebook(book)
    verdict = judge_member(step, ret, recording, run_context).verdict
    result, status = recording.seen[-1]
    whole_run = not judgement.parts or judgement.parts[0].tag is not None
    fitting = book.fitting_policies(result, status, run_context.today)
    rule = next((rule for rule in fitting if rule.name == verdict.policy), None)
    waiting = tuple(each for each in fitting[: fitting.index(rule) if rule else None] if "rescued_by" in each.when)
    own = Finding(result, verdict, Decision(verdict, rule, waiting), status, whole_run=whole_run)
    return Reevaluation(verdict, [*findings, own] if whole_run else [own])


def policies_of(book: Rulebook) -> Iterator[Rule]:
    """Yield every policy in the rulebook, whether or not it is in force."""
    return (rule for layer in book.policy_layers for rule in layer.rules)
