"""Finds the few states of a run that passed, ran no command, and could still fit a rule.

A highstate has hundreds of such states, and a fleet sends the same ones again and again, so answers are cached.
"""

import weakref
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Hashable, Iterable
from dataclasses import replace

from saltext.reconcile.judge.states import States, identify, is_quiet, read_state
from saltext.reconcile.model.returns import TRIMMED
from saltext.reconcile.policy import queries
from saltext.reconcile.policy.index import Index
from saltext.reconcile.policy.result import Result
from saltext.reconcile.policy.rulebook import Layer, Rulebook
from saltext.reconcile.policy.rules import STEP_KEYS, Rule, match_misses

_JOB_KEYS = frozenset({"fun", "not_fun", "args", "not_args", "minion"})
_MAX_CACHED = 8192
_MAX_CACHED_TEXT = 1000


def states_for_rules(states: States, job: Result, book: Rulebook) -> Collection[str]:
    """The tags of the quiet states that a rule could fit. It may give others too, but misses none."""
    tags: set[str] = set()
    for layer in (*book.policy_layers, *book.shipped_layers):
        index = layer.quiet_index
        # A rule that is not filed under a state's keys could fit any state of a job that it matches.
        broad = any(_matches_job(rule, job) for rule in index.candidates(job))
        found: Collection[str] = states.keys() if broad else _named(states, index) if index.step_keys else ()
        if found and index.caches and TRIMMED not in job.args:
            if layer not in _FILTERS:
                _FILTERS[layer] = _StateFilter(index.rules)
            found = _FILTERS[layer].narrow(found, states, job)
        tags.update(found)
    return tags


def _matches_job(rule: Rule, job: Result) -> bool:
    return TRIMMED in job.args or _JOB_KEYS.isdisjoint(match_misses(rule.match, job, True))


def _named(states: States, index: Index) -> list[str]:
    """The tags of the states that a rule is filed under."""
    if not index.caches:
        # A search for the rules' texts rules out most states.
        in_tag, in_sls = index.state_texts
        unseen = [tag for text in in_tag for tag in states if text in tag]
        unseen += [tag for text in in_sls for tag, state in states.items() if text in str(state.get("__sls__"))]
    else:
        unnamed = index.unnamed_states
        unseen = [tag for tag, state in states.items() if unnamed.get(tag, ...) != state.get("__sls__")]
    tags = []
    for tag in unseen:
        keys = identify(tag, states[tag])
        if any(index.under(name, keys[name] or "") for name in index.step_keys):
            tags.append(tag)
        elif index.caches:
            index.remember_unnamed(tag, keys["sls"])
    return tags


class _StateFilter:
    """Remembers which rules could fit a state, by those values of the state that the rules read."""

    def __init__(self, rules: list[Rule]) -> None:
        # Each rule without its keys about the job, so that one answer holds for every job.
        self._originals = {
            replace(rule, expires=None, match={key: rule.match[key] for key in rule.match.keys() - _JOB_KEYS}): rule
            for rule in rules
        }
        self._index = Index(self._originals)
        self._reads_tag = any(key in rule.match for rule in rules for key in STEP_KEYS)
        trees = [queries.parse(rule.when["query"]) for rule in rules if "query" in rule.when]
        keys = [queries.keys_read(tree) for tree in trees]
        if any(rule.when.keys() & {"output", "not_output"} for rule in rules):
            keys.append({"comment", "changes"})
        self._reads_everything = None in keys
        self._keys = {key for each in keys for key in each or ()} | ({"__sls__"} if self._reads_tag else set())
        # No two runs have the same durations, but all that lie between the same two thresholds get the same answers.
        limits = [queries.thresholds(tree, "duration") for tree in trees]
        self._durations = None if None in limits else sorted({number for each in limits for number in each or ()})
        self._answers: dict[Hashable, tuple[Rule, ...]] = {}

    def narrow(self, tags: Collection[str], states: States, job: Result) -> Collection[str]:
        if self._reads_everything:
            return tags
        # Every other state is judged anyway.
        quiet = [
            tag
            for tag in tags
            if (state := states[tag])["result"] is True and (not state.get("changes") or is_quiet(tag, state))
        ]
        found = []
        for tag, values in zip(quiet, self._values(quiet, states), strict=True):
            rules = self._answers.get(values)
            if rules is None:
                rules = self._evaluate(read_state(job, tag, states[tag], lambda option: False, False), values)
            if rules and any(_matches_job(rule, job) for rule in rules):
                found.append(tag)
        return found

    def _values(self, tags: list[str], states: States) -> Iterable[tuple[Hashable, ...]]:
        """For each state, all that the rules can tell it apart by. Working by column is faster."""
        bodies = [states[tag] for tag in tags]
        columns: list[Iterable[Hashable]] = [[not body.get("changes") for body in bodies]]
        if self._reads_tag:
            columns.append(tags)
        for key in self._keys:
            values = [body.get(key) for body in bodies]
            if key == "duration" and (limits := self._durations) is not None:
                columns.append(
                    [
                        bisect_left(limits, value) + bisect_right(limits, value)
                        if type(value) is float and value >= 0
                        else _exact(value)
                        for value in values
                    ]
                )
            else:
                columns.append([value if value is None or type(value) is str else _exact(value) for value in values])
        return zip(*columns, strict=True)

    def _evaluate(self, result: Result, values: tuple[Hashable, ...]) -> tuple[Rule, ...]:
        status = result.salt_verdict.status
        fitting = (rule for rule in self._index.candidates(result) if not rule.fits(result, status, "").absent)
        rules = tuple(self._originals[rule] for rule in fitting)
        if len(self._answers) >= _MAX_CACHED:
            self._answers.clear()
        if len(repr(values)) <= _MAX_CACHED_TEXT:
            self._answers[values] = rules
        return rules


def _exact(value: object) -> Hashable:
    """A key that is equal only for values that no query can tell apart."""
    try:
        return (repr(value),)
    except (RecursionError, ValueError):
        return object()


_FILTERS: "weakref.WeakKeyDictionary[Layer, _StateFilter]" = weakref.WeakKeyDictionary()
