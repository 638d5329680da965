"""Plays many histories, with all five rules or without one."""

import collections
from collections.abc import Iterable
from unittest import mock

from bench.sending.history import History
from bench.sending.referee import BrokenRuleError
from saltext.reconcile.sending import rules

# Each rule, with what stands in for it once it is removed. Without the last, a send with no record was not made.
REMOVALS = {"twice": None, "late": None, "elsewhere": None, "unchecked": None, "unsaid": False}
_TRIED = 5000


def play(seeds: Iterable[int], tally: collections.Counter[str]) -> None:
    for seed in seeds:
        try:
            History(seed, tally).play()
        except BrokenRuleError as error:
            raise AssertionError(f"History {seed} breaks a rule. {error}") from error


def first_catch(rule: str) -> int | None:
    """Remove a rule, and give the first seed whose history the referee finds to break that very rule."""

    def removed(delivery: object, *_: object, **__: object) -> object:
        # A send that no worker has taken is tried again once its time is up, so that the planner does not spin.
        return None if delivery is rules.Delivery.UNCONFIRMED else REMOVALS[rule]

    with mock.patch.object(rules, f"not_{rule}", removed):
        for seed in range(_TRIED):
            try:
                History(seed, collections.Counter()).play()
            except BrokenRuleError as error:
                if error.rule == rule:
                    return seed
    return None
