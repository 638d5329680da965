"""Finds the few rules that could fit a result, however many there are."""

import functools
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from saltext.reconcile.model.returns import TRIMMED
from saltext.reconcile.policy.evidence import answers
from saltext.reconcile.policy.fingerprints import Fingerprints, reads_whole_state
from saltext.reconcile.policy.patterns import WILDCARD
from saltext.reconcile.policy.result import Result
from saltext.reconcile.policy.rules import STEP_KEYS, Rule
from saltext.reconcile.policy.shell import Command

# (key, kind, text): every value of `key` that the rule fits equals, starts with, ends with or has the word `text`.
_Anchor = tuple[str, str, str]
# The most selective key comes first, and wins a tie.
_KEYS = ("known_fault", "tool", "command", "id", "name", "sls", "state", "args", "fun", "minion")
_SEPARATOR = re.compile(r"[\s/\\]+")
# Lookups are cached for this many texts, of at most this length: about 3 MB in all.
MAX_CACHED = 4096
_FEW_RULES = 16
_MAX_CACHED_TEXT = 500


class Index:
    """Files each rule under the rarest text that it requires. A lookup may give extra rules, but misses none."""

    def __init__(self, rules: Iterable[Rule]) -> None:
        self.rules = list(rules)
        self._everywhere, self._filed = _file(self.rules)
        shapes = {(key, kind, len(text) if kind in ("start", "end") else 0) for key, kind, text in self._filed}
        self._shapes = {key: [shape[1:] for shape in shapes if shape[0] == key] for key, _, _ in shapes}
        self.step_keys = tuple(key for key in STEP_KEYS if key in self._shapes)
        # A fleet may have thousands of small indexes that each serve one minion, and those cache nothing.
        self.caches = len(self.rules) > _FEW_RULES or any(rule.origin != "minion" for rule in self.rules)
        # The SLS, by tag, of states that were looked up and that no rule names.
        self.unnamed_states: dict[str, str | None] = {}
        self._found: dict[tuple[str, str], tuple[Rule, ...]] = {}

    @functools.cached_property
    def state_texts(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """A state that a rule is filed under has one of the first texts in its tag, or one of the second in its SLS."""
        # A tag has the state's module and its function apart.
        in_tag = [max(text.split("."), key=len) for key, _, text in self._filed if key in ("state", "id", "name")]
        return tuple(in_tag), tuple(text for key, _, text in self._filed if key == "sls")

    def remember_unnamed(self, tag: str, sls: str | None) -> None:
        if len(self.unnamed_states) >= MAX_CACHED:
            self.unnamed_states.clear()
        if len(tag) + len(sls or "") <= _MAX_CACHED_TEXT:
            self.unnamed_states[tag] = sls

    def candidates(self, result: Result) -> list[Rule]:
        if TRIMMED in result.args:
            return self.rules.copy()
        found = self._everywhere.copy()
        for key in self._shapes:
            if key == "args":
                for arg in result.args:
                    found += self.under(key, arg)
            elif key in ("command", "tool"):
                if result.command is not None:
                    found += self._for_command(key, result.command)
            elif (value := getattr(result, key)) is not None:
                found += self.under(key, value)
        if len(found) > _FEW_RULES and result.id is not None and isinstance(result.value, dict):
            found = self._without_failed_queries(found, result)
        return list(dict.fromkeys(found)) if len(found) > 1 else found

    @functools.cached_property
    def _queries(self) -> tuple[frozenset[Rule], Fingerprints[dict[Rule, bool]]]:
        """The rules whose query reads only some keys of a state, and whether each fails for a fingerprint."""
        rules = [rule for rule in self.rules if "query" in rule.when and not reads_whole_state(rule.when["query"])]
        return frozenset(rules), Fingerprints((rule.when["query"] for rule in rules), size=1024)

    def _without_failed_queries(self, rules: list[Rule], state: Result) -> list[Rule]:
        cached, cache = self._queries
        (fingerprint,) = cache.of([state.value], [(state.removed, state.hidden, state.command is None)])
        failed = cache.answers.get(fingerprint) or cache.remember(fingerprint, {})
        for rule in cached.intersection(rules).difference(failed):
            failed[rule] = answers(rule.when["query"], state).absent
        return [rule for rule in rules if not failed.get(rule)]

    def _for_command(self, key: str, command: Command) -> tuple[Rule, ...]:
        if key == "tool" and not command.argv:
            return ()  # Not cached, as the same line may have a tool under another shell.
        found = self._found.get((key, command.text))
        if found is None:
            values = command.spellings() if key == "command" else (command.tool,)
            found = tuple(rule for value in values for rule in self._look_up(key, value))
            self._cache(key, command.text, found)
        return found

    def under(self, key: str, value: str) -> Sequence[Rule]:
        """The rules filed under this value of `key`."""
        if key == "minion":  # Not cached: there are too many, and each returns only once for a job.
            return self._look_up(key, value)
        found = self._found.get((key, value))
        if found is None:
            found = tuple(self._look_up(key, value))
            self._cache(key, value, found)
        return found

    def _look_up(self, key: str, value: str) -> list[Rule]:
        found: list[Rule] = []
        for kind, length in self._shapes[key]:
            if kind == "word":
                for word in _SEPARATOR.split(value):
                    found += self._filed.get((key, kind, word), ())
            else:
                text = value if kind == "equal" else value[:length] if kind == "start" else value[-length:]
                found += self._filed.get((key, kind, text), ())
        return found

    def _cache(self, key: str, value: str, rules: tuple[Rule, ...]) -> None:
        if self.caches and len(key) + len(value) <= _MAX_CACHED_TEXT:
            if len(self._found) >= MAX_CACHED:
                self._found.clear()
            self._found[key, value] = rules


def _file(rules: list[Rule]) -> tuple[list[Rule], dict[_Anchor, list[Rule]]]:
    """The rules that require no text, and the others by their rarest."""
    options = [(rule, _anchors(rule)) for rule in rules]
    uses = Counter(anchor for _, keys in options for globs in keys for anchors in globs for anchor in anchors)
    filed: dict[_Anchor, list[Rule]] = {}
    for rule, keys in options:
        choices = [{min(anchors, key=uses.__getitem__) for anchors in globs} for globs in keys]
        for anchor in min(choices, key=lambda anchors: max(uses[anchor] for anchor in anchors), default=()):
            filed.setdefault(anchor, []).append(rule)
    return [rule for rule, keys in options if not keys], filed


def _anchors(rule: Rule) -> list[list[list[_Anchor]]]:
    """For each key that the rule can be filed under, for each of its globs, the anchors to choose from."""
    keys = {**rule.match, "known_fault": rule.when.get("known_fault")}
    options = [[list(_glob_anchors(key, glob)) for glob in keys[key]] for key in _KEYS if keys.get(key)]
    return [globs for globs in options if all(globs)]


def _glob_anchors(key: str, glob: str) -> Iterator[_Anchor]:
    first = WILDCARD.search(glob)
    if first is None:
        yield key, "equal", glob
        return
    if "[" not in glob:
        if key in ("command", "args"):
            yield from ((key, "word", word) for word in _SEPARATOR.split(glob) if word and not WILDCARD.search(word))
        if end := WILDCARD.split(glob)[-1]:
            yield key, "end", end
    if first.start():
        yield key, "start", glob[: first.start()]
