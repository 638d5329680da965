"""Tells a minion which states to ask about, without telling it the policies.

For each rule that could turn a result of its job, the minion gets one short word that such a state must have in its
name, and the exit codes that the rule forgives. It asks about a few states too many, and misses none.
"""

import functools
import re
from collections.abc import Iterator
from typing import TypedDict

from saltext.reconcile.model.status import PASSING
from saltext.reconcile.policy.result import Result
from saltext.reconcile.policy.rulebook import Rulebook
from saltext.reconcile.policy.rules import STEP_KEYS, Rule, match_misses

PARALLEL_CHECK = "parallel-check"
_JOB_KEYS = frozenset({"fun", "not_fun", "args", "not_args", "minion"})
_NAMING_KEYS = (*STEP_KEYS, "command", "tool")
_WORD = re.compile(r"[A-Za-z0-9._]+")
_MAX_LETTERS = 12


class Terms(TypedDict):
    # The minion asks about a state that failed if it has one of these words, and an exit code in that word's ranges.
    # None stands for any failure.
    forgives: dict[str, list[tuple[int, int]] | None]
    # It asks about any other state if it has one of these.
    fails: list[str]
    # Whether to move the `check_cmd` of a `parallel` state. An audit must move no command.
    parallel_checks: bool


def terms_for(job: Result, book: Rulebook) -> Terms:
    forgives: dict[str, list[tuple[int, int]] | None] = {}
    fails: set[str] = set()
    for rule in _rules_for(job, book):
        if _could_fail_what_passed(rule):
            fails.update(_words(rule))
        elif rule.outcome in PASSING and "rescued_by" not in rule.when:
            for word in _words(rule):
                before, codes = forgives.get(word, []), rule.when.get("retcode")
                forgives[word] = None if before is None or codes is None else sorted({*before, *codes})
    return Terms(forgives=forgives, fails=sorted(fails), parallel_checks=book.has_builtin(PARALLEL_CHECK, job.fun))


def may_fail_by_policy(call: Result, book: Rulebook) -> bool:
    """Whether a policy or a preset could fail a call whose exit code is 0."""
    rules = filter(_could_fail_what_passed, _rules_for(call, book))
    return any(not any(match_misses(rule.match, call, False)) for rule in rules)


def _rules_for(job: Result, book: Rulebook) -> Iterator[Rule]:
    """The minion asks by itself about each state in which a fault of Salt's could be recognised."""
    for layer in (*book.policy_layers, *book.shipped_layers):
        for rule in layer.rules:
            if "known_fault" not in rule.when and book.in_force(rule):
                about_the_job = {key: rule.match[key] for key in _JOB_KEYS.intersection(rule.match)}
                if not any(match_misses(about_the_job, job, True)) and not _is_ruled_out(rule, job, book):
                    yield rule


def _is_ruled_out(rule: Rule, job: Result, book: Rulebook) -> bool:
    return any(answer.absent for _, answer in rule.on_occasion(job.minion, book.occasion))


def _could_fail_what_passed(rule: Rule) -> bool:
    """The minion asks by itself about a state that passed with another exit code than 0."""
    with_zero = any(low <= 0 <= high for low, high in rule.when.get("retcode", [(0, 0)]))
    passing = not PASSING.isdisjoint(rule.when.get("status", PASSING))
    return rule.outcome not in PASSING and with_zero and passing and "rescued_by" not in rule.when


@functools.lru_cache(maxsize=4096)
def _words(rule: Rule) -> list[str]:
    """A state that fits the rule has one of these in its names. The empty word is in every name."""
    choices = [[_word_in(glob) for glob in rule.match[key]] for key in _NAMING_KEYS if rule.match.get(key)]
    return max(choices, key=lambda words: min(map(len, words)), default=[""])


def _word_in(glob: str) -> str:
    return max(_WORD.findall(glob.partition("[")[0]), key=len, default="")[:_MAX_LETTERS].lower()
