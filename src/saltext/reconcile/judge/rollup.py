"""Combines the verdicts of many minions into one, for a job, a step of an orchestration, or a gate."""

from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, NamedTuple

from saltext.reconcile.judge.budgets import Allowance, Budgets, allow
from saltext.reconcile.model.status import MISSING, PASSING, RANK, Verdict, together
from saltext.reconcile.text import listing

if TYPE_CHECKING:  # A lookup rolls verdicts up, and does without the judge.
    from saltext.reconcile.judge.step_returns import DeclaredStep

_MAX_CAUSES = 3


class Rollup(NamedTuple):
    """The verdict on a set of minions, and what became of each minion that did not pass."""

    verdict: Verdict
    # The step's own options, such as `fail_minions`, allow these minions to fail.
    allowed: frozenset[str] = frozenset()
    within_budget: frozenset[str] = frozenset()
    allowance: Allowance = Allowance()


def roll_up(
    minions: Mapping[str, Verdict],
    budgets: Budgets,
    *,
    hopeful: bool = False,
    allowed: Collection[str] = (),
    never_excused: Collection[str] = (),
) -> Rollup:
    """Give the worst status among the minions that count. It is `warning` if every failure is excused.

    If `hopeful`, a minion that is still running is expected to pass. The minions in `allowed` may fail
    without a budget, and no budget covers those in `never_excused`.
    """
    failing = {minion: verdict for minion, verdict in _not_passing(minions, hopeful).items() if minion not in allowed}
    allowance = allow(budgets, {m: v.status for m, v in minions.items()}, hopeful) if failing else Allowance()
    within_budget = allowance.excused.intersection(failing).difference(never_excused)
    failing = {minion: verdict for minion, verdict in failing.items() if minion not in within_budget}
    distinct = dict.fromkeys(minions.values())
    whole = together(distinct)
    if failing:
        cause = together(failing.values())
        reason = f"{_name_causes(failing)} {allowance.reason or ''}".strip()
        verdict = whole._replace(status=cause.status, policy=cause.policy, reason=reason)
    elif allowed or within_budget:
        verdict = whole._replace(status="warning", policy=allowance.policy, reason=allowance.reason)
    else:
        verdict = together(each for each in distinct if each.passed)._replace(changed=whole.changed)
    return Rollup(verdict, frozenset(allowed), within_budget, allowance)


def judge_step(step: "DeclaredStep", minions: Mapping[str, Verdict], budgets: Budgets, hopeful: bool = False) -> Rollup:
    """Roll up a step's minions, after applying its `fail_minions`, `expect_minions` and `allow_fail`."""
    failing = _not_passing(minions, hopeful)
    reasons = []
    if named := failing.keys() & step.fail_minions:
        reasons.append(f"fail_minions allows {listing(named)} to fail.")
    if silent := {m for m, v in failing.items() if v.status in MISSING and not step.expect_minions} - named:
        reasons.append(f"expect_minions is off, and {listing(silent)} did not return.")
    allowed = named | silent
    if 0 < len(rest := failing.keys() - allowed) <= step.allow_fail:
        reasons.append(f"allow_fail is {step.allow_fail}, and {listing(rest)} failed.")
        allowed |= rest
    rollup = roll_up(minions, budgets, hopeful=hopeful, allowed=allowed)
    verdict = rollup.verdict
    if verdict.status == "running":  # The step is over, whatever its minions go on to do.
        verdict = verdict._replace(status="failed")
    elif verdict.passed and reasons:
        verdict = verdict._replace(reason=" ".join([*reasons, verdict.reason or ""]).strip())
    return rollup._replace(verdict=verdict)


def _not_passing(minions: Mapping[str, Verdict], hopeful: bool) -> dict[str, Verdict]:
    passing = PASSING | {"running"} if hopeful else PASSING
    return {minion: verdict for minion, verdict in minions.items() if verdict.status not in passing}


def _name_causes(failing: Mapping[str, Verdict]) -> str:
    """Say which minions went wrong and why. The worst come first, and those with one reason are named together."""
    groups: dict[tuple[int, str], list[str]] = {}
    for minion, verdict in failing.items():
        groups.setdefault((-RANK[verdict.status], verdict.reason or verdict.status), []).append(minion)
    lines = [f"{listing(minions)}: {reason.rstrip('.')}." for (_, reason), minions in sorted(groups.items())]
    more = f" There are {len(lines) - _MAX_CAUSES} more causes." if len(lines) > _MAX_CAUSES else ""
    return " ".join(lines[:_MAX_CAUSES]) + more
