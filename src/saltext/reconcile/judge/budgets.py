"""Applies budgets, which say how many minions of a job or step may fail, or be missing."""

from collections.abc import Iterable, Iterator, Mapping
from fractions import Fraction
from typing import Any, NamedTuple

from saltext.reconcile.model.status import MISSING, PASSING
from saltext.reconcile.policy.occasion import UNKNOWN_OCCASION, UNKNOWN_TARGET, Occasion
from saltext.reconcile.policy.patterns import any_glob
from saltext.reconcile.policy.result import Result
from saltext.reconcile.policy.rules import match_misses
from saltext.reconcile.text import listing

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


def relevant(
    budgets: Budgets, job: Result, today: str, occasion: Occasion = UNKNOWN_OCCASION, minions: Iterable[str] = ()
) -> Budgets:
    """Select the budgets that apply to this job or step. Each keeps which of `minions` its target includes now."""
    return {
        name: with_members(budget, occasion, minions)
        for name, budget in budgets.items()
        if budget.get("expires", today) >= today
        and set(match_misses(budget["match"], job, True)) <= {"minion"}
        and ("during" not in budget or occasion.in_window(budget["during"]).seen)
    }


def with_members(budget: Budget, occasion: Occasion, minions: Iterable[str]) -> Budget:
    """Add what only grains, pillar or nodegroups tell, so that a job's verdict does not shift when they change."""
    if (wanted := budget["match"].get("target")) is None:
        return budget
    open_cases = (minion for minion in minions if UNKNOWN_OCCASION.in_target(wanted, minion).unknown)
    answers = ((minion, occasion.in_target(wanted, minion)) for minion in open_cases)
    return {**budget, "members": {minion: answer.seen for minion, answer in answers if not answer.unknown}}


def counts(budget: Budget, minion: str) -> bool | None:
    """Tell whether a `relevant` budget counts the minion. None says that this depends on what was not known."""
    globs, wanted = budget["match"].get("minion"), budget["match"].get("target")
    if globs and not any_glob(globs, minion):
        return False
    if wanted is None or minion in budget.get("members", ()):
        return wanted is None or bool(budget["members"][minion])
    by_id = UNKNOWN_OCCASION.in_target(wanted, minion)
    return None if by_id.unknown else by_id.seen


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
    matched, unknown = _matched(budget, statuses)
    any_passed = not (PASSING | {"running"} if hopeful else PASSING).isdisjoint(matched.values())
    for kind in [kind for kind in _KINDS if kind in budget]:
        spent = [minion for minion, status in matched.items() if status in _KINDS[kind]]
        limit = _limit(budget[kind], len(matched))
        if spent:
            holds = any_passed and len(spent) <= limit
            rule = f"allows {limit}" if any_passed else "needs at least one to pass"
            sentence = f"{len(spent)} of {len(matched)} minions {kind}, and the budget {name} {rule}."
            yield spent, holds, f"{sentence} {budget['reason']}" if holds else sentence
        # It never excuses these. If they could overdraw it, no other budget does.
        doubtful = [minion for minion in unknown if statuses[minion] in _KINDS[kind]]
        if doubtful and len(spent) + len(doubtful) > limit:
            yield doubtful, False, f"The budget {name} may count {listing(doubtful)}, but {UNKNOWN_TARGET}."


def _matched(budget: Budget, statuses: Mapping[str, str]) -> tuple[dict[str, str], list[str]]:
    """Give the status of each minion that the budget counts, and the minions of which that is not known."""
    counted = {minion: counts(budget, minion) for minion in statuses}
    return {m: statuses[m] for m in statuses if counted[m]}, [m for m in statuses if counted[m] is None]


def _limit(share: int | str, minions: int) -> int:
    return share if isinstance(share, int) else int(Fraction(share.rstrip("%")) * minions / 100)
