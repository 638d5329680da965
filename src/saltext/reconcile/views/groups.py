"""Groups the results that went the same way, so that each is shown once."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from saltext.reconcile.history.causes import gist
from saltext.reconcile.model.status import RANK
from saltext.reconcile.views import sanitize
from saltext.reconcile.views.table import Cell, Column, ShownResult

_FEW, _NAMED = 5, 3


@dataclass(slots=True)
class Group:
    column: Column
    # This is the first minion's outcome.
    outcome: ShownResult
    # This is empty for a verdict on a step itself.
    minions: list[str] = field(default_factory=list)
    # These states were skipped on these minions.
    skipped: dict[str, None] = field(default_factory=dict)
    # The reasons differ in host names, times and the like.
    varies: bool = False
    # It is one minion that failed differently from many others.
    outlier: bool = False

    @property
    def place(self) -> str:
        """Name the step and the state, if there are any and the reason does not name them."""
        places = [f"step {self.column.title}"] if self.column.path else []
        state = self.outcome.id
        # Where no rule decided a state, its reason is made from its id and its comment.
        named = self.column.part_noun == "state" and self.outcome.reason and not self.outcome.policy
        if state is not None and not named:
            places.append(f"{self.column.part_noun} {sanitize.name(state)}")
        return ", ".join(places)

    @property
    def where(self) -> list[tuple[str, str]]:
        """Give the minions and the place, each after its preposition."""
        return [(word, what) for word, what in (("on", self.who()), ("in", self.place)) if what]

    def who(self) -> str:
        return name_minions(self.minions)


class Groups(NamedTuple):
    # These keep the job from passing. The root cause comes first.
    failures: list[Group]
    # These failures are within a budget, or in a step that was rescued or allowed to fail.
    allowed: list[Group]
    # These pass because of a rule.
    rewrites: list[Group]
    # These are warnings and drift that no rule gave.
    remarks: list[Group]
    # Rules in audit mode would change these.
    audited: list[Group]

    @property
    def lead(self) -> str:
        """Give the heading for the first failure."""
        return "Waiting for" if self.failures and self.failures[0].outcome.status == "running" else "Root cause"


# This is a minion (None for a step itself), its cell, and one outcome in that cell.
Located = tuple[str | None, Cell, ShownResult]


def group_results(columns: Iterable[Column]) -> Groups:
    groups = Groups([], [], [], [], [])
    for column in columns:
        causes: list[Located] = [(None, column.own, outcome) for outcome in column.own_causes()]
        causes += [(minion, cell, each) for minion, cell in column.cells.items() for each in cell.causes()]
        alike = _alike(column, causes)
        red = [group for group in alike if not group.outcome.passed]
        _mark_outliers([group for group in red if group.outcome.status != "running"])
        for group in red:
            (groups.failures if column.excuse_for(group.outcome) is None else groups.allowed).append(group)
        for group in alike:
            if group.outcome.passed:
                (groups.rewrites if group.outcome.policy else groups.remarks).append(group)

        audited: list[Located] = [(minion, cell, cell.audit) for minion, cell in column.cells.items() if cell.audit]
        if column.own.audit and not audited:
            audited = [(None, column.own, column.own.audit)]
        groups.audited.extend(_alike(column, audited))
    return groups


def _mark_outliers(groups: list[Group]) -> None:
    lone = [group for group in groups if len(group.minions) == 1]
    if any(len(group.minions) > 2 * len(lone) for group in groups):
        for group in lone:
            group.outlier = True


def groups_to_show(groups: list[Group], limit: int) -> list[Group]:
    """Pick at most `limit` groups, in order. Up to a third of them may be minions that differ from the rest."""
    outlier = [position for position, group in enumerate(groups) if group.outlier][: limit // 3]
    kept = list(dict.fromkeys([*outlier, *range(len(groups))]))[:limit]
    return [groups[position] for position in sorted(kept)]


def steps_to_show(steps: list[Column], limit: int) -> list[Column]:
    """Pick all the steps if they fit, and else the first of those that did not simply pass."""
    if len(steps) <= limit:
        return steps
    notable = [step for step in steps if step.own.whole.status not in ("ok", "changed")]
    kept = {
        id(step) for step in sorted(notable, key=lambda step: step.own.whole.passed or step.own.whole.skipped)[:limit]
    }
    return [step for step in steps if id(step) in kept]


def _alike(column: Column, causes: list[Located]) -> list[Group]:
    """Group the causes. The worst group comes first, and among equally bad ones the largest."""
    shared = Counter(outcome.reason for _, _, outcome in causes)
    gists = {reason: gist(reason or "") for reason, times in shared.items() if times > 1}
    groups: dict[tuple[object, ...], Group] = {}
    for minion, cell, outcome in causes:
        # A name in a reason that several minions give is not their own.
        cause = gists.get(outcome.reason) or gist(outcome.reason or "", minion or "")
        key = (outcome.id, outcome.status, outcome.policy, outcome.raw_in_words, outcome.excuse, cause, minion is None)
        group = groups.get(key) or groups.setdefault(key, Group(column, outcome))
        group.varies |= outcome.reason != group.outcome.reason
        if minion is not None and group.minions[-1:] != [minion]:
            group.minions.append(minion)
        if not outcome.passed:
            group.skipped.update((part.id or "", None) for part in cell.parts if part.skipped)
    return sorted(groups.values(), key=lambda group: (-RANK[group.outcome.status], -len(group.minions)))


def name_minions(minions: Sequence[str], width: int = 120) -> str:
    """List every name if there are few, and else their number and the first ones."""
    few = len(minions) <= _FEW
    names = ", ".join(sanitize.name(each, width) for each in (minions if few else minions[:_NAMED]))
    return names if few else f"{len(minions):,} minions: {names} and {len(minions) - _NAMED:,} more"
