"""Descriptions of a returned value, such as "False" or "text that starts with Error", and how a value is matched."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from saltext.reconcile.policy import queries
from saltext.reconcile.policy.patterns import glob_matches, regex
from saltext.reconcile.text import as_text, is_set


def _is_number(value: object) -> bool:
    return isinstance(value, (int, float)) and not isinstance(value, bool)


# Each word of the format, how `explain` says it, and the values that it stands for.
WORDS: dict[str, tuple[str, Callable[[object], bool]]] = {
    "false": ("False", lambda value: value is False),
    "true": ("True", lambda value: value is True),
    "none": ("None", lambda value: value is None),
    "empty": ("an empty value", lambda value: isinstance(value, (str, bytes, list, tuple, dict)) and not value),
    "text": ("text", lambda value: isinstance(value, (str, bytes)) and bool(value)),
    "list": ("a list", lambda value: isinstance(value, (list, tuple))),
    "dict": ("a dict", lambda value: isinstance(value, dict)),
    "number": ("a number", _is_number),
    "nonzero": ("a number other than 0", lambda value: _is_number(value) and value != 0),
    "any": ("anything", lambda value: True),
}


class CallArguments(NamedTuple):
    """A call's arguments, with the function's leading parameters as `name` or `name=default`."""

    parameters: tuple[str, ...]
    positional: Sequence[object]
    keywords: Mapping[str, object]
    # If the arguments are not known: the answer to assume for every condition on them.
    assumed: bool | None = None

    def argument(self, name: str) -> object:
        if name in self.keywords:
            return self.keywords[name]
        for position, parameter in enumerate(self.parameters):
            declared, _, default = parameter.partition("=")
            if declared == name:
                return self.positional[position] if position < len(self.positional) else default or None
        return None

    def meets(self, condition: str) -> bool:
        """`name` holds when that argument is on, and `name=GLOB` when it matches. salt-call sends both as text."""
        if self.assumed is not None:
            return self.assumed
        name, equals, pattern = condition.partition("=")
        value = self.argument(name)
        if equals:
            return value is not None and glob_matches(pattern, as_text(value))
        return is_set(value)


@dataclass(frozen=True)
class Shape:
    """One description. All the conditions that it has must hold, and within each, any alternative will do."""

    at: tuple[str | int, ...] = ()
    words: tuple[str, ...] = ()
    equals: tuple[object, ...] = ()
    starts: tuple[str, ...] = ()
    matches: tuple[str, ...] = ()
    has: tuple[str, ...] = ()
    query: str | None = None
    excepted: tuple["Shape", ...] = ()
    only_if: tuple[str, ...] = ()
    unless: tuple[str, ...] = ()
    reason: str | None = None
    rule: str | None = None
    crashed: bool = False

    def find(self, value: object, call: CallArguments) -> list[object]:
        """The parts of `value` that fit. Without `at`, the only part is the whole."""
        found = [part for part in _parts(value, self.at) if self._fits(part, call)]
        if found and all(map(call.meets, self.only_if)) and not any(map(call.meets, self.unless)):
            return found
        return []

    def _fits(self, part: object, call: CallArguments) -> bool:
        if self.words and not any(WORDS[word][1](part) for word in self.words):
            return False
        if self.equals and not any(_same(part, each) for each in self.equals):
            return False
        if self.has and not (isinstance(part, dict) and any(part.get(key) for key in self.has)):
            return False
        if (self.starts or self.matches) and not (isinstance(part, (str, bytes)) and self._fits_text(as_text(part))):
            return False
        if self.query is not None and not queries.evaluate(self.query, part, {}).seen:
            return False
        return not any_fits(self.excepted, part, call)

    def _fits_text(self, text: str) -> bool:
        if self.starts and not text.startswith(self.starts):
            return False
        return not self.matches or any(regex(each).search(text.encode()) for each in self.matches)

    def __str__(self) -> str:
        conditions = [
            " or ".join([*(WORDS[word][0] for word in self.words), *map(repr, self.equals)]),
            _either("text that starts with", self.starts),
            _either("text that matches", self.matches),
            _either("a dict with something under", self.has),
            f"a value for which `{self.query}` holds" if self.query else "",
        ]
        text = " and ".join(filter(None, conditions)) or "anything"
        if self.at:
            text += " at " + "".join("[any item]" if step == "*" else f"[{step!r}]" for step in self.at)
        notes = [
            *(f"but not {each}" for each in self.excepted),
            *(f"if called with {each}" for each in self.only_if),
            *(f"unless called with {each}" for each in self.unless),
        ]
        return f"{text} ({', '.join(notes)})" if notes else text


def any_fits(shapes: tuple[Shape, ...], value: object, call: CallArguments) -> bool:
    return any(shape.find(value, call) for shape in shapes)


def _either(lead: str, choices: tuple[str, ...]) -> str:
    return f"{lead} " + " or ".join(f"'{choice}'" for choice in choices) if choices else ""


def _same(part: object, wanted: object) -> bool:
    """As `==`, but False is not 0, and a tuple is the list that it would be on the master."""
    part = list(part) if isinstance(part, tuple) else part
    return isinstance(part, bool) == isinstance(wanted, bool) and part == wanted


def _parts(value: object, path: tuple[str | int, ...]) -> Iterator[object]:
    if not path:
        yield value
        return
    step, children = path[0], []
    if isinstance(value, dict):
        children = list(value.values()) if step == "*" else [value[step]] if step in value else []
    elif isinstance(value, (list, tuple)):
        children = list(value if step == "*" else value[step : step + 1] if isinstance(step, int) else ())
    for child in children:
        yield from _parts(child, path[1:])
