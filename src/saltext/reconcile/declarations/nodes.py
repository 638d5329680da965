"""YAML as nodes that know their place in a file. A mapping keeps every key, also one that is given twice."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import yaml

from saltext.reconcile.declarations.names import HOLE
from saltext.reconcile.declarations.outline import OutlineRow, Place, UnreadableError
from saltext.reconcile.text import as_text

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_MAX_DEPTH = 50
# Aliases count each time that they are used, so that a small file cannot stand for a huge one.
_MAX_NODES = 200_000
_MAX_RETRIES = 30
_STATE_ID = re.compile(r"(?!(?:include|extend|exclude):|__)[\w/][\w./ -]*:")
_STATE_FUNCTION = re.compile(r" {1,4}\w+\.\w+:?")
_STRAY_TEXT = re.compile(r"\w(?:[^:]|:(?=\S))*")
# YAML takes a word in mixed case, such as `oFF`, for text, and text counts as true.
_FALSE = frozenset(
    form for word in ("", "~", "null", "false", "no", "off", "0") for form in (word, word.title(), word.upper())
)


@dataclass(slots=True, eq=False)
class Node:
    place: Place
    certain: bool
    # A scalar has text, a list has items, and a mapping has pairs.
    text: str | None = None
    items: "list[Node] | None" = None
    pairs: "list[tuple[Node, Node]] | None" = None
    # Whether Python would take its value for true. None if a template decides that.
    truth: bool | None = True
    # Whether it has an anchor, or holds a node that has.
    anchored: bool = False
    size: int = field(default=1, repr=False)

    def entries(self) -> Iterator[tuple[str, "Node", "Node"]]:
        """A mapping's keys as text, each with its node and its value."""
        return ((key.text or HOLE, key, value) for key, value in self.pairs or ())

    def repeats_a_key(self) -> bool:
        pairs = self.pairs or ()
        inside = (*(value for _, value in pairs), *(self.items or ()))
        return len({key.text for key, _ in pairs}) < len(pairs) or any(each.repeats_a_key() for each in inside)


def from_text(path: str, text: str) -> Node | None:
    """The document in a file that is no template."""
    try:
        return _Composer(path, text, None).document()
    except yaml.YAMLError as error:
        raise UnreadableError(f"{Place(path, _line_at_fault(error, text.splitlines()) + 1)} is not YAML") from None


def from_outline(path: str, rows: list[OutlineRow]) -> Node | None:
    """The document in the outline of a template.

    Two conditions may always go together, which the outline does not know. So it can have a line in a place where it is
    never printed, as well as in its true one. If YAML refuses the line there, that copy is left out.
    """
    rows = list(rows)
    retries = 0
    while True:
        try:
            return _Composer(path, "".join(f"{row.text}\n" for row in rows), rows).document()
        except yaml.YAMLError as error:
            at_fault = rows[min(_line_at_fault(error, [row.text for row in rows]), len(rows) - 1)]
            row = rows.pop(min(_line_of(error), len(rows) - 1))
            retries += 1
            copies = (each for each in rows if each.place == row.place and each.text.strip() == row.text.strip())
            if retries > _MAX_RETRIES or not (row.repeated and any(copies)):
                why = f"{at_fault.place} cannot be read without rendering it"
                raise UnreadableError(why, has_states=_surely_has_a_state(rows)) from None


def _surely_has_a_state(rows: list[OutlineRow]) -> bool:
    """Whether the template always prints an id at the top level, with a state's function under it."""
    state_id = None
    for row in rows:
        if not row.text.startswith(" "):
            state_id = row.certain and _STATE_ID.fullmatch(row.text)
        elif state_id and row.certain and _STATE_FUNCTION.fullmatch(row.text):
            return True
    return False


def from_data(value: object, depth: int = 0) -> Node:
    """Data that Salt has already rendered."""
    node = Node(Place("", 0), True, truth=bool(value))
    if depth > _MAX_DEPTH:
        node.text, node.truth = HOLE, None
    elif isinstance(value, Mapping):
        node.pairs = [(from_data(key, depth + 1), from_data(each, depth + 1)) for key, each in value.items()]
    elif isinstance(value, (list, tuple)):
        node.items = [from_data(each, depth + 1) for each in value]
    else:
        node.text = as_text(value)
    return node


def _line_of(error: yaml.YAMLError) -> int:
    mark = getattr(error, "problem_mark", None)
    return int(mark.line) if mark else 0


def _line_at_fault(error: yaml.YAMLError, lines: Sequence[str]) -> int:
    """YAML notices a stray line of text, or a bracket that is never closed, only at some later line."""
    start = getattr(error, "context_mark", None)
    if start and "block" not in getattr(error, "context", "block"):
        return int(start.line)
    line = _line_of(error)
    earlier = [at for at, text in enumerate(lines[:line]) if text.strip() and not text.lstrip().startswith("#")]
    return earlier[-1] if earlier and _STRAY_TEXT.fullmatch(lines[earlier[-1]]) else line


class _Composer:
    """PyYAML's own composers lose anchors, and the fast one has no limit on nesting."""

    def __init__(self, path: str, text: str, rows: Sequence[OutlineRow] | None) -> None:
        self._path, self._rows = path, rows
        self._events = yaml.parse(text, _LOADER)
        self._anchors: dict[str, list[Node]] = {}

    def document(self) -> Node | None:
        documents = [self._node(event, 0) for event in self._events if isinstance(event, yaml.NodeEvent)]
        if len(documents) > 1:
            raise UnreadableError(f"{documents[1].place} starts a second YAML document")
        return documents[0] if documents else None

    def _node(self, event: Any, depth: int) -> Node:
        line = event.start_mark.line
        row = self._rows[min(line, len(self._rows) - 1)] if self._rows else None
        node = Node(row.place, row.certain) if row else Node(Place(self._path, line + 1), True)
        if isinstance(event, yaml.AliasEvent):
            # Branches of a template may each define the anchor.
            named = self._anchors.get(event.anchor or "", ())
            if len(named) == 1:
                return named[0]
            node.text, node.truth = HOLE, None
            return node
        if isinstance(event, yaml.ScalarEvent):
            # An outline has no blank lines, and has the lines of every branch.
            spans_lines = row is not None and event.value and event.end_mark and event.end_mark.line > line
            node.text = HOLE if spans_lines else event.value
            written_false = not node.text if event.style else node.text in _FALSE
            node.truth = None if HOLE in node.text or event.tag else not written_false
        elif depth < _MAX_DEPTH:
            self._fill(node, isinstance(event, yaml.MappingStartEvent), depth)
        if depth >= _MAX_DEPTH or node.size > _MAX_NODES:
            raise UnreadableError(f"the YAML at {node.place} is too large or nested too deeply")
        if event.anchor:
            node.anchored = True
            self._anchors.setdefault(event.anchor, []).append(node)
        return node

    def _fill(self, node: Node, is_mapping: bool, depth: int) -> None:
        inside = []
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            inside.append(self._node(event, depth + 1))
        node.size += sum(each.size for each in inside)
        node.anchored = any(each.anchored for each in inside)
        node.truth = (True if any(each.certain for each in inside) else None) if inside else False
        if not is_mapping:
            node.items = inside
        elif node.size <= _MAX_NODES:
            node.pairs = []
            for key, value in zip(inside[::2], inside[1::2], strict=True):
                if key.text != "<<":
                    node.pairs.append((key, value))
                    continue
                for other in value.items or [value]:
                    node.pairs += [(other, other)] if other.pairs is None else other.pairs
