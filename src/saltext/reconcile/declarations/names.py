"""Compares names of which Jinja supplies a part."""

import fnmatch
import re
from collections import Counter
from collections.abc import Iterable
from typing import Generic, TypeVar

T = TypeVar("T")

# Stands for any text that a template prints. It is a private-use character, which YAML takes for a letter.
HOLE = "\ue000"
_WILDCARD = re.compile(r"[*?]|\[[^\]]{1,100}\]")
_NOT_LITERAL = re.compile(rf"[*?\[\]{HOLE}]")


class GlobIndex(Generic[T]):
    """Finds the few of many globs that a name may match. Each is filed under its rarest piece of literal text."""

    def __init__(self, items: Iterable[tuple[str, T]]) -> None:
        self._plain: dict[str, list[T]] = {}
        self._by_piece: dict[str, list[T]] = {}
        patterns = []
        for glob, item in items:
            if is_pattern(glob):
                patterns.append((_literal_pieces(glob), item))
            else:
                self._plain.setdefault(glob, []).append(item)
        uses = Counter(piece for pieces, _ in patterns for piece in pieces)
        for pieces, item in patterns:
            self._by_piece.setdefault(min(pieces, key=uses.__getitem__, default=""), []).append(item)
        self._lengths = set(map(len, self._by_piece))

    def find(self, *names: str) -> set[T]:
        """It may give others too, but misses none."""
        if any(HOLE in name for name in names):
            return {item for items in (*self._plain.values(), *self._by_piece.values()) for item in items}
        pieces = {
            name[at : at + size] for name in names for size in self._lengths for at in range(len(name) - size + 1)
        }
        found = [self._by_piece[piece] for piece in pieces if piece in self._by_piece]
        return {item for items in (*found, *(self._plain.get(name, ()) for name in names)) for item in items}


def _literal_pieces(glob: str) -> list[str]:
    """Texts that every name which matches `glob` holds. After the first, any may be between brackets."""
    pieces = _NOT_LITERAL.split(glob)
    return list(filter(None, pieces[:1] if "[" in glob or "]" in glob else pieces))


def may_equal(one: str, other: str) -> bool:
    """Whether some text in place of the holes makes the two the same."""
    if HOLE not in one:
        one, other = other, one
    if HOLE not in one:
        return one == other
    start, *middle, end = one.split(HOLE)
    if HOLE in other:
        other_start, other_end = other.partition(HOLE)[0], other.rpartition(HOLE)[2]
        starts_agree = start.startswith(other_start) or other_start.startswith(start)
        return starts_agree and (end.endswith(other_end) or other_end.endswith(end))
    at, stop = len(start), len(other) - len(end)
    if at > stop or not (other.startswith(start) and other.endswith(end)):
        return False
    for piece in middle:
        if (at := other.find(piece, at, stop)) < 0:
            return False
        at += len(piece)
    return True


def is_pattern(name: str) -> bool:
    """Whether `name` has a hole or a wildcard."""
    return HOLE in name or _WILDCARD.search(name) is not None


def may_match(glob: str, name: str) -> bool:
    """Like `may_equal`, where the first is one of Salt's globs."""
    if may_equal(glob, name):
        return True
    if HOLE in glob and ("[" in glob or "]" in glob):  # The hole may open or close the brackets.
        marks = [at for at, letter in enumerate(glob) if letter in f"[]*?{HOLE}"]
        return may_equal(glob[: marks[0]] + HOLE + glob[marks[-1] + 1 :], name)
    if not _WILDCARD.search(glob):
        return False
    if HOLE in glob or HOLE in name:
        return may_equal(_WILDCARD.sub(HOLE, glob), name)
    return fnmatch.fnmatchcase(name, glob)


def literal_start(glob: str) -> str:
    """What every name that matches `glob` starts with."""
    return _WILDCARD.sub(HOLE, glob).partition(HOLE)[0]


def shown(name: str) -> str:
    return name.replace(HOLE, "{{ \u2026 }}")
