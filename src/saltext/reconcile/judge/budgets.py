"""Applies budgets, which say how many minions of a job or step may fail, or be missing."""

from collections.abc import Iterator, Mapping
from fractions import Fraction
from typing import Any, NamedTuple

from saltext.reconcile.model.status import MISSING, PASSING
from saltext.reconcile.policy.patterns import any_glob
from saltext.reconcile.policy.result import Result
from saltext.reconcile.policy.rules import match_misses

# Budgets are validated pillar data, by name.
Budget = Mapping[str, Any]
Budgets = Mapping[str, Budget]
_KINDS = {"failed": frozenset({"failed", "crashed", "busy"}), "missing": MISSING}


class Allowance(NamedTuple):
    """The minions that budgets excuse. `policy` and `reason` are set if a budget was drawn on, or overdrawn."""

    excused: frozenset[str] = frozenset()
    policy: str | None = None
    reason: str | None = None
    # This holds a sentence for each budget that does not hold.
    overspent: tuple[str, ...] = ()


def relevant(budgets: Budgets, job: Result, today: str) -> Budgets:
    """Select the budgets that apply to this job or step, whichever its minions are."""
    return {
        name: budget
        for name, budget in budgets.items()
        if budget.get("expires", today) >= today and set(match_misses(budget["match"], job, True)) <= {"minion"}
    }


def allow(budgets: Budgets, statuses: Mapping[str, str], hopeful: bool = False) -> Allowance:
    """Apply `relevant` budgets to each minion's status. Every budget that counts a minion must hold.

    If `hopeful`, a minion that is still running is expected to pass.
    """
    within: dict[str, str] = {}
    over: set[str] = set()
    reasons: dict[bool, list[str]] = {True: [], False: []}
    for name, budget in sorted(budgets.items()):
        for spent, holds, reason in _draws(name, budget, statuses, hopeful):
            reasons[holds].append(reason)
            if holds:
                within.update(dict.fromkeys(spent, name))
            else:
                over.update(spent)
    excused = frozenset(within.keys() - over)
    policy = f"budget:{min(within[minion] for minion in excused)}" if excused and not over else None
    return Allowance(excused, policy, " ".join(reasons[not over]) or None, tuple(reasons[False]))


def _draws(
    name: str, budget: Budget, statuses: Mapping[str, str], hopeful: bool
) -> Iterator[tuple[list[str], bool, str]]:
    """For each of the budget's limits that is drawn on: the minions, whether it holds, and a sentence that says so."""
    globs = budget["match"].get("minion")
    matched = {minion: status for minion, status in statuses.items() if not globs or any_glob(globs, minion)}
    any_passed = not (PASSING | {"running"} if hopeful else PASSING).isdisjoint(matched.values())
    for kind, counted in _KINDS.items():
        spent = [minion for minion, status in matched.items() if status in counted]
        if kind in budget and spent:
            limit = _limit(budget[kind], len(matched))
            holds = any_passed and len(spent) <= limit
            rule = f"allows {limit}" if any_passed else "needs at least one to pass"
            sentence = f"{len(spent)} of {len(matched)} minions {kind}, and the budget {name} {rule}."
            yield spent, holds, f"{sentence} {budget['reason']}" if holds else sentence


def _limit(share: int | str, minions: int) -> int:
    return share if isinstance(share, int) else int(Fraction(share.rstrip("%")) * minions / 100)
