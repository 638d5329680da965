"""Compares names of which Jinja supplies a part."""

import fnmatch
import re

# Stands for any text that a template prints. It is a private-use character, which YAML takes for a letter.
HOLE = "\ue000"
_WILDCARD = re.compile(r"[*?]|\[[^\]]{1,100}\]")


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
