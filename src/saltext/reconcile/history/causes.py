"""Gives a problem its id, which is the same for one cause on every minion, at every time and on every master."""

import functools
import hashlib
import re

_CUT = " [\u2026]"
_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
# Exit codes, versions, ports and line numbers are not among these, since they tell causes apart.
_INCIDENTAL = re.compile(
    r"\b\d{4}[-/]\d\d[-/]\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:[.,]\d+)?)?(?:Z|[+-]\d\d:?\d\d)?)?"
    rf"|\b(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? )?(?:{_MONTH} +\d\d?|\d\d? {_MONTH})\b(?: \d{{4}}\b)?"
    r"|\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)(?= \d{4}-)"
    r"|\b\d\d?:\d\d:\d\d(?:[.,]\d+)?|\b[012]\d:[0-5]\d\b"
    r"|(?i:\b(?:p?pid|process)(?: id)?)['\"]?[ :=#(]{0,3}\d+|(?<=\w)\[\d{2,7}\]|(?<=/proc/)\d+"
    r"|\b\d+(?:\.\d+)? ?(?:ms|us|s|secs?|seconds?|milliseconds|min|minutes?)\b"
    r"|\b0x[0-9a-f]{8,}|\b\d{20}\b|\b1\d{9}(?:\d{3}|\.\d+)?\b|\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b"
    r"|(?:\btmp\.?|__salt\.tmp\.)\w{6,10}\b"
)
_TEMPORARY = re.compile(r"""(/tmp/|/dev/shm/|/var/folders/|\\Temp\\)([^\s'"`:,;)]+)""", re.IGNORECASE)
_RANDOM_PART = re.compile(r"^[^/\\]+|(?<=[/\\])[^/\\\d]*\d[^/\\]*")


def problem_id(kind: str, minion: str, sls: str | None, state_id: str | None, cause: str = "") -> str:
    """`minion` is where it was seen. Its name is taken out of the state's id and the cause."""
    return _id(kind, *(_without_host(text or "", minion) for text in (sls, state_id)), gist(cause, minion))


def silence_id(minion: str) -> str:
    return _id("silent", minion)


def _id(*parts: str) -> str:
    digest = hashlib.sha256("\0".join(parts).encode("utf-8", "replace")).digest()
    # It starts with a letter, or Salt's command line could read it as a number.
    return "abcdef"[digest[0] % 6] + digest[1:6].hex()[:9]


def gist(cause: str, minion: str = "") -> str:
    """Give a text that is the same for one cause on every minion and at every time."""
    *cut, last = cause.split(_CUT)
    # Where a long text was cut depends on the length of the names in it, so its last third is not compared.
    pieces = [_without_incidentals(_without_host(each, minion))[: len(each) // 75 * 50] for each in cut]
    return "".join([*pieces, _without_incidentals(_without_host(last, minion))])


def _without_host(text: str, minion: str) -> str:
    for name in dict.fromkeys((minion, minion.partition(".")[0])):
        if name and name in text and not name.isdecimal():
            first, *rest = text.split(name)
            for piece in rest:
                inside_a_word = first[-1:].isalnum() or piece[:1].isalnum()
                first += (name if inside_a_word else "#") + piece
            text = first
    return text


@functools.lru_cache(maxsize=1024)
def _without_incidentals(text: str) -> str:
    return _INCIDENTAL.sub("#", _TEMPORARY.sub(lambda found: found[1] + _RANDOM_PART.sub("#", found[2]), text))
