"""Puts a return before the evaluator again, and keeps what it saw of each result."""

from collections.abc import Iterator
from typing import NamedTuple

from saltext.reconcile.policy.result import Result
from saltext.reconcile.policy.rulebook import Decision, Rulebook
from saltext.reconcile.policy.rules import Rule
from saltext.reconcile.status import Verdict
from saltext.reconcile.text import brief
from saltext.reconcile.verdicts.judge import judge
from saltext.reconcile.verdicts.returns import Return, Scene
from saltext.reconcile.verdicts.steps import Step, judge_member


class Finding(NamedTuple):
    """One result and its verdict."""

    result: Result
    verdict: Verdict
    # What the rules made of it alone, before the rest of its run had a say.
    decision: Decision
    # Its status without policies.
    status: str
    # Whether it was judged before it reached the master.
    earlier: bool = False
    # Whether it is a whole state run, as a step's policies see it.
    whole_run: bool = False

    @property
    def label(self) -> str:
        result = self.result
        if result.id is not None:
            return f"{brief(result.id, 100)} ({brief(result.state, 60)})"
        what = result.command.text if result.command else " ".join(result.args)
        return brief(f"{result.fun} {what[:400]}", 160)


class Hearing(NamedTuple):
    verdict: Verdict
    findings: list[Finding]


class Witness(Rulebook):
    """The same rules, noting each result that policies are tried on, with its status without them."""

    def __init__(self, book: Rulebook) -> None:
        self.__dict__.update(book.__dict__)
        self.seen: list[tuple[Result, str]] = []

    def fitting_policies(self, result: Result, status: str, today: str) -> list[Rule]:
        self.seen.append((result, status))
        return super().fitting_policies(result, status, today)


def hear(ret: Return, book: Rulebook, scene: Scene, step: Step | None = None) -> Hearing:
    """The verdict on `ret`, or on it as one minion's part in `step`, with every result in it."""
    judgement = judge(ret, book, scene, thorough=True)
    findings = [
        Finding(
            part.result,
            part.verdict,
            part.decision,
            book.shipped_decision(part.result, scene.today).verdict.status,
            part.earlier is not None,
        )
        for part in judgement.all_parts()
    ]
    if step is None:
        return Hearing(judgement.verdict, findings)
    witness = Witness(book)
    verdict = judge_member(step, ret, witness, scene).verdict
    result, status = witness.seen[-1]
    whole_run = not judgement.parts or judgement.parts[0].tag is not None
    fitting = book.fitting_policies(result, status, scene.today)
    rule = next((rule for rule in fitting if rule.name == verdict.policy), None)
    waiting = tuple(each for each in fitting[: fitting.index(rule) if rule else None] if "rescued_by" in each.when)
    own = Finding(result, verdict, Decision(verdict, rule, waiting), status, whole_run=whole_run)
    return Hearing(verdict, [*findings, own] if whole_run else [own])


def policies_of(book: Rulebook) -> Iterator[Rule]:
    """Every policy that the book knows, in force or not."""
    return (rule for layer in book.policy_layers for rule in layer.rules)
