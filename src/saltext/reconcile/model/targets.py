"""What a job's target says of who may return for it."""

import fnmatch
import re
from collections.abc import Callable, Sequence

from saltext.reconcile.text import as_text

# This key of a return's event names a sender that relayed it and is not a known syndic.
UNKNOWN_SYNDIC = "reconcile_unknown_syndic"
# The master can tell by itself which ids these types of target match.
BY_ID = ("glob", "list", "pcre")
# Whether a term matches an id. `and` gives the least of these, `or` the greatest.
_NO, _UNKNOWN, _YES = -1, 0, 1
# These letters start the term of a compound target that matches as each type of target does.
_LETTERS = {
    "grain": "G",
    "grain_pcre": "P",
    "pillar": "I",
    "pillar_pcre": "J",
    "pillar_exact": "I",
    "ipcidr": "S",
    "range": "R",
    "nodegroup": "N",
    "pcre": "E",
    "list": "L",
}
# A term of a compound target that is not a glob.
TERM = re.compile(r"(?P<kind>[GPIJSLEN])(?P<delimiter>(?<=[GPIJ]).)?@(?P<pattern>.+)")
_OPERATORS = ("and", "or", "not", "(", ")")
_BY_DATA = re.compile(r"[GPIJ].?@|[SRN]@").match


def as_compound(tgt: object, tgt_type: object, delimiter: str = ":") -> list[str]:
    """Give the words of a compound target that matches the same minions. A word may hold spaces, as a grain may."""
    words = list(map(str, tgt)) if isinstance(tgt, (list, tuple)) else None
    if str(tgt_type).startswith("compound"):
        return words or str(tgt).split()
    letter = _LETTERS.get(str(tgt_type), "")
    prefix = letter and f"{letter}{delimiter if delimiter != ':' and letter in 'GPIJ' else ''}@"
    return [prefix + (",".join(words) if words else str(tgt))]


def is_by_id(tgt: object, tgt_type: object) -> bool:
    """Tell whether a target names minions by their ids alone, and so matches the same ones at any time."""
    if tgt_type is None or tgt_type in BY_ID:
        return True
    return tgt is not None and not any(map(_BY_DATA, as_compound(tgt, tgt_type)))


def minion_id(value: object) -> str:
    """An id as the ledger keeps it. Its spaces and tabs stay, since the minion returns under the exact id."""
    return as_text(value)[:300]


def may_match(tgt: object, tgt_type: object, minion: str, *, syndics: bool) -> bool:
    """Tell whether the job may be meant for a minion that the master did not list when it published it.

    Minions match a target themselves. The master's list comes from its cache of their grains, which may be out of date,
    and lacks the minions under its syndics.
    """
    if tgt_type not in (None, "glob", "list", "pcre", "compound"):
        return True
    if tgt is None:  # It was too long to keep.
        return syndics or tgt_type == "compound"
    if tgt_type == "compound":
        return not rules_out(list(map(str, tgt)) if isinstance(tgt, (list, tuple)) else str(tgt).split(), minion)
    if tgt_type == "list":
        return minion in (tgt if isinstance(tgt, (list, tuple)) else str(tgt).split(","))
    return syndics if tgt_type == "pcre" else _glob(str(tgt), minion) != _NO


def rules_out(words: Sequence[str], minion: str) -> bool:
    """Tell whether a compound target excludes this id, whatever the minion's grains and pillar are."""
    return matches(words, minion) is False


def matches(words: Sequence[str], minion: str, holds: Callable[[str], bool | None] = lambda term: None) -> bool | None:
    """Match a compound target. `holds` tests each term that is not about the id.

    The answer is None if the target is malformed, or depends on a term for which `holds` gives None.
    """
    try:
        found = _whole(words, lambda word: _word(word, minion, holds))
    except (IndexError, ValueError, RecursionError, re.error):
        return None
    return None if found == _UNKNOWN else found == _YES


def is_well_formed(words: Sequence[str]) -> bool:
    try:
        _whole(words, lambda word: _UNKNOWN)
    except (IndexError, ValueError, RecursionError):
        return False
    return True


def _word(word: str, name: str, holds: Callable[[str], bool | None]) -> int:
    if word.startswith("L@"):
        return _YES if name in word[2:].split(",") else _NO
    if word.startswith("E@"):
        return _YES if re.match(word[2:], name) else _NO
    if "@" in word[1:3]:
        return {True: _YES, False: _NO, None: _UNKNOWN}[holds(word)]
    return _glob(word, name)


def _glob(pattern: str, name: str) -> int:
    """A Windows minion ignores case when it matches a glob, and its master does not."""
    exact, folded = fnmatch.fnmatchcase(name, pattern), fnmatch.fnmatchcase(name.lower(), pattern.lower())
    return _UNKNOWN if exact != folded else _YES if exact else _NO


def _whole(words: Sequence[str], test: Callable[[str], int]) -> int:
    left = list(reversed(words))
    found = _any_of(left, test)
    if left:
        raise ValueError("a bracket is closed and was not opened")
    return found


# Each of these takes its words from the end of `words`.


def _any_of(words: list[str], test: Callable[[str], int]) -> int:
    found = _all_of(words, test)
    while words and words[-1] != ")":
        if words.pop() != "or":
            raise ValueError("an operator is missing")
        found = max(found, _all_of(words, test))
    return found


def _all_of(words: list[str], test: Callable[[str], int]) -> int:
    found = _term(words, test)
    while words and words[-1] in ("and", "not"):  # Salt reads `a not b` as `a and not b`.
        if words[-1] == "and":
            words.pop()
        found = min(found, _term(words, test))
    return found


def _term(words: list[str], test: Callable[[str], int]) -> int:
    word = words.pop()
    if word == "not":
        return -_term(words, test)
    if word == "(":
        found = _any_of(words, test)
        words.pop()
        return found
    if word in _OPERATORS:
        raise ValueError("a term is missing")
    return test(word)
