"""Finds the few states of a run that passed, ran no command, and could still fit a rule.

A highstate has hundreds of such states, and a fleet sends the same ones again and again, so answers are cached.
"""

import weakref
from collections.abc import Collection
from dataclasses import replace
from itertools import compress, repeat
from operator import ne

from saltext.reconcile.judge.state_runs.states import States, identify, is_quiet, read_state
from saltext.reconcile.model.evidence import ABSENT
from saltext.reconcile.model.returns import TRIMMED
from saltext.reconcile.policy.fingerprints import Fingerprints, reads_whole_state
from saltext.reconcile.policy.index import MAX_CACHED, Index
from saltext.reconcile.policy.result import Result
from saltext.reconcile.policy.rulebook import Layer, Rulebook
from saltext.reconcile.policy.rules import STEP_KEYS, Rule, match_misses

_FEW_TEXTS = 100
_JOB_KEYS = frozenset({"fun", "not_fun", "args", "not_args", "minion"})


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
    # A run that is larger than the cache would only push its own states out of it.
    searches = not index.caches or (len(states) > MAX_CACHED // 2 and sum(map(len, index.state_texts)) <= _FEW_TEXTS)
    if searches:
        unseen = _having_a_text(states, *index.state_texts)
    else:
        # With `map`, the loop over a highstate runs in C.
        known = map(index.unnamed_states.get, states, repeat(...))
        unseen = list(compress(states, map(ne, known, map(dict.get, states.values(), repeat("__sls__")))))
    tags = []
    for tag in unseen:
        keys = identify(tag, states[tag])
        if any(index.under(name, keys[name] or "") for name in index.step_keys):
            tags.append(tag)
        elif not searches:
            index.remember_unnamed(tag, keys["sls"])
    return tags


def _having_a_text(states: States, in_tag: tuple[str, ...], in_sls: tuple[str, ...]) -> list[str]:
    """A search for the rules' texts rules out most states."""
    found = [tag for text in in_tag for tag in states if text in tag]
    return found + [tag for text in in_sls for tag, state in states.items() if text in str(state.get("__sls__"))]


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
        expressions = [rule.when["query"] for rule in rules if "query" in rule.when]
        keys = ["__sls__"] if self._reads_tag else []
        if any(rule.when.keys() & {"output", "not_output"} for rule in rules):
            keys += ["comment", "changes"]
        self._cache: Fingerprints[tuple[Rule, ...]] | None = None
        if not any(map(reads_whole_state, expressions)):
            self._cache = Fingerprints(expressions, keys, size=16_384)

    def narrow(self, tags: Collection[str], states: States, job: Result) -> Collection[str]:
        if (cache := self._cache) is None:
            return tags
        # Every other state is judged anyway.
        quiet = [
            tag
            for tag in tags
            if (state := states[tag])["result"] is True and (not state.get("changes") or is_quiet(tag, state))
        ]
        bodies = [states[tag] for tag in quiet]
        unchanged = [not body.get("changes") for body in bodies]
        fingerprints = cache.of(bodies, unchanged, *([quiet] if self._reads_tag else []))
        found = []
        for tag, fingerprint in zip(quiet, fingerprints, strict=True):
            rules = cache.answers.get(fingerprint)
            if rules is None:
                rules = cache.remember(fingerprint, self._could_fit(job, tag, states))
            if rules and any(_matches_job(rule, job) for rule in rules):
                found.append(tag)
        return found

    def _could_fit(self, job: Result, tag: str, states: States) -> tuple[Rule, ...]:
        result = read_state(job, tag, states[tag], lambda option: ABSENT, False)
        status = result.salt_verdict.status
        rules = self._index.candidates(result)
        return tuple(self._originals[rule] for rule in rules if not rule.fits(result, status, "").absent)


_FILTERS: "weakref.WeakKeyDictionary[Layer, _StateFilter]" = weakref.WeakKeyDictionary()
