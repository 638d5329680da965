"""The verdict on a whole return, with how it was reached."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from saltext.reconcile.declarations.run import DeclaredRun
from saltext.reconcile.judge.state_runs.skipped_work import Part
from saltext.reconcile.model.returns import Return
from saltext.reconcile.model.status import Verdict
from saltext.reconcile.policy.result import Result
from saltext.reconcile.policy.rulebook import Decision, Rulebook


class CompoundCall(NamedTuple):
    """One function of a compound command."""

    # Where its value is in the return: the function's name, or its position.
    key: str | int
    ret: Return
    judgement: "Judgement"


@dataclass(frozen=True, slots=True)
class Judgement:
    verdict: Verdict
    # The results that were evaluated, in run order. A state that passed and that no rule could fit is left out.
    parts: Sequence[Part] = ()
    calls: Sequence[CompoundCall] = ()
    # Whether a rule applied, here or before the return reached us.
    ruled: bool = False
    dry_run: bool = False
    # The statuses of the states that were left out.
    quiet: tuple[str, ...] = ()
    # For a state run, its declarations. No file is read until they are asked a question.
    declared: DeclaredRun | None = field(default=None, compare=False)

    @property
    def of_function(self) -> Part | None:
        """The one part of a return that is neither a state run nor a compound command's."""
        return self.parts[0] if self.parts and self.parts[0].tag is None else None

    def all_parts(self) -> list[Part]:
        return [*self.parts, *(part for call in self.calls for part in call.judgement.parts)]

    def statuses(self) -> set[str]:
        """The status of every result, including those that a worse one outranks."""
        found = {self.verdict.status, *self.quiet, *(part.verdict.status for part in self.parts)}
        return found.union(*(call.judgement.statuses() for call in self.calls))


def decide(result: Result, book: Rulebook, today: str, earlier: Verdict | None) -> Decision:
    """The decision on one result. A verdict given `earlier` stands, unless a master policy says failed."""
    decision = book.decide(result, today)
    if earlier is None or not book.active:
        return decision
    rule = decision.rule
    # Whoever judged it earlier saw what has since been trimmed or masked.
    if rule and rule.origin == "master" and rule.outcome == "failed" and not rule.unconfirmed:
        return decision
    return Decision(earlier, rescues=() if earlier.passed else decision.rescues)
