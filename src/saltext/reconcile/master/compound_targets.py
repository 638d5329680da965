"""Finds which names without a key a compound target is meant for.

Salt calls each such name in an `L@` list missing, even if the rest of the target rules it out.
"""

import fnmatch
import re
from collections.abc import Iterable, Mapping
from typing import Any

# A term that goes by grains or pillar is unknown for such a name. `and` gives the least of these, `or` the greatest.
_NO, _UNKNOWN, _YES = -1, 0, 1


def meant_for(names: Iterable[str], tgt: Any, tgt_type: object, nodegroups: Mapping[str, Any] | None) -> list[str]:
    """Leave out only the names that the target is certain to exclude."""
    names = list(names)
    if not names or tgt_type not in ("compound", "nodegroup"):
        return names
    try:
        words = _expanded([f"N@{tgt}"] if tgt_type == "nodegroup" else tgt, nodegroups or {})
        return [name for name in names if _any_of(words[::-1], name) != _NO]
    except (IndexError, ValueError, RecursionError, re.error):
        return names  # The target is malformed.


def _expanded(tgt: Any, nodegroups: Mapping[str, Any]) -> list[str]:
    from salt.utils.minions import nodegroup_comp

    words = tgt.split() if isinstance(tgt, str) else map(str, tgt)
    groups = ((nodegroup_comp(word[2:], nodegroups) if word.startswith("N@") else None) or [word] for word in words)
    return [word for group in groups for word in group]


# Each of these takes its words from the end of `words`.


def _any_of(words: list[str], name: str) -> int:
    found = _all_of(words, name)
    while words and words[-1] != ")":
        if words.pop() != "or":
            raise ValueError("an operator is missing")
        found = max(found, _all_of(words, name))
    return found


def _all_of(words: list[str], name: str) -> int:
    found = _term(words, name)
    while words and words[-1] in ("and", "not"):  # Salt reads `a not b` as `a and not b`.
        if words[-1] == "and":
            words.pop()
        found = min(found, _term(words, name))
    return found


def _term(words: list[str], name: str) -> int:
    word = words.pop()
    if word == "not":
        return -_term(words, name)
    if word == "(":
        found = _any_of(words, name)
        words.pop()
        return found
    if word.startswith("L@"):
        return _YES if name in word[2:].split(",") else _NO
    if word.startswith("E@"):
        return _YES if re.match(word[2:], name) else _NO
    if "@" in word[1:3]:
        return _UNKNOWN
    return _YES if fnmatch.fnmatch(name, word) else _NO
