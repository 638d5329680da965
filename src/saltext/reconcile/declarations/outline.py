"""Every line that a template could print, each under the lines that it could be nested in.

YAML nests by indentation, so all that one path through a template needs to remember is its last line and the part of
the next that it has printed. Paths that split at an `if` therefore join again a line later, and the outline stays about
as long as the template, however many conditions that has.
"""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from saltext.reconcile.declarations.names import HOLE

_MAX_PATHS = 300
_MAX_STEPS = 200_000
_FUNCTION = re.compile(rf"\w+\.[\w{HOLE}]+")
_KEY = re.compile(r":(?: |$)")


class Place(NamedTuple):
    path: str
    line: int

    def __str__(self) -> str:
        return f"salt://{self.path} line {self.line}" if self.path else "the job's arguments"


class UnreadableError(Exception):
    """A file could declare anything. The message says where and why."""

    def __init__(self, why: str, *, has_states: bool = False) -> None:
        super().__init__(why)
        # Whether it has a state all the same, whatever its template prints.
        self.has_states = has_states


class OutlineRow(NamedTuple):
    """One line of the outline."""

    text: str
    place: Place
    # Whether the template prints it here on every path.
    certain: bool
    # Whether the outline also has it under another line.
    repeated: bool = False


@dataclass(slots=True, eq=False)
class _Line:
    row: OutlineRow
    depth: int
    parent: "_Line | None"
    children: "dict[tuple[str, Place], _Line]" = field(default_factory=dict)


class Path(NamedTuple):
    """Where one path through the template stands."""

    last: _Line
    # The line being printed, if any of it has been.
    text: str = ""
    place: Place | None = None
    certain: bool = True


def merged(*groups: Iterable[Path]) -> list[Path]:
    return list(dict.fromkeys(path for group in groups for path in group))


class Outline:
    def __init__(self, path: str) -> None:
        self._root = _Line(OutlineRow("", Place(path, 1), True), -1, None)
        self._steps = 0
        self._uses: Counter[Place] = Counter()
        self._copies: Counter[tuple[str, Place]] = Counter()

    def start(self) -> list[Path]:
        return [Path(self._root)]

    def count_step(self, paths: list[Path], place: Place) -> None:
        self._steps += len(paths)
        if len(paths) > _MAX_PATHS or self._steps > _MAX_STEPS:
            raise UnreadableError(f"the template has too many branches at {place}")

    def write(self, paths: list[Path], text: str, place: Place, certain: bool) -> list[Path]:
        """Print `text`, which starts at `place`, on each of `paths`."""
        for number, piece in enumerate(text.split("\n")):
            self.count_step(paths, place)
            if number:
                paths = merged(map(self._end_line, paths))
            if piece.strip():
                here = Place(place.path, place.line + number)
                paths = [Path(old.last, old.text + piece, old.place or here, old.certain and certain) for old in paths]
            elif piece:
                paths = [old._replace(text=old.text + piece) for old in paths]
        return paths

    def _end_line(self, path: Path) -> Path:
        text = path.text.rstrip()
        content = text.lstrip(" ")
        if path.place is None or content.lstrip().startswith("#"):
            return Path(path.last)
        # A list's items may stand at the indentation of its key.
        depth = 2 * (len(text) - len(content)) + _is_item(content)
        parent = path.last
        while parent.parent and parent.depth >= depth:
            parent = parent.parent
        key = content, path.place
        if key not in parent.children:
            # What a template prints whole may be items, and then those that follow it are its siblings.
            depth += _is_hole(content)
            parent.children[key] = _Line(OutlineRow(content, path.place, path.certain), depth, parent)
            self._uses[path.place] += 1
            self._copies[key] += 1
        return Path(parent.children[key])

    def rows(self) -> list[OutlineRow]:
        """The outline as YAML, in which a key may be given more than once."""
        rows: list[OutlineRow] = []
        self._add_rows(self._root, 0, True, rows)
        return rows

    def _add_rows(self, parent: _Line, shift: int, certain: bool, rows: list[OutlineRow]) -> None:
        lines = list(parent.children.values())
        in_list = any(_is_item(line.row.text) for line in lines)
        in_mapping = parent is self._root or any(_KEY.search(line.row.text) for line in lines)
        for line in lines:
            text, place, printed, _ = line.row
            repeated = self._copies[text, place] > 1
            if _is_hole(text):
                # In the column of an item's key, only a list can be that key's value.
                is_item = in_list or (_is_item(parent.row.text) and line.depth // 2 <= parent.depth // 2 + 2)
                text = f"- {HOLE}" if is_item else f"{HOLE}: {HOLE}" if in_mapping else HOLE
            elif in_mapping and parent.parent is self._root and _FUNCTION.fullmatch(text):
                text += ": []"  # One branch has a state with arguments, and another the short form.
            # Branches may indent differently, and a line must not end up under its sibling.
            moved = shift + max(0, line.depth // 2 - lines[0].depth // 2)
            sure = certain and printed and self._uses[place] == 1
            rows.append(OutlineRow(" " * (line.depth // 2 - moved) + text, place, sure, repeated))
            self._add_rows(line, moved, sure, rows)


def _is_hole(content: str) -> bool:
    return not content.strip(HOLE + " ")


def _is_item(content: str) -> bool:
    return content == "-" or content.startswith("- ")
