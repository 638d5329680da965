"""Turns any value into text or a flag, and holds the wording that reasons and error messages share."""

import difflib
import re
from collections.abc import Iterable

FLAG_WORDS = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(("false", "no", "off", "0"), False)
DAY = 86_400
_UNITS = {
    **dict.fromkeys(("s", "sec", "second"), 1),
    **dict.fromkeys(("m", "min", "minute"), 60),
    **dict.fromkeys(("h", "hr", "hour"), 3600),
    **dict.fromkeys(("d", "day"), DAY),
    **dict.fromkeys(("w", "week"), 7 * DAY),
    "month": 31 * DAY,
    **dict.fromkeys(("y", "year"), 366 * DAY),
}
_NUMBER = r"\d{1,10}(?:\.\d+)?(?:e-\d+)?"


def as_seconds(value: object, bare: int = 1, shortest_unit: int = 1) -> float | None:
    """Read a length of time such as `30m`, `1h30m` or `2 days`. Anything else gives None.

    A number without a unit counts `bare` seconds each.
    """
    text = as_text(value).strip()
    if re.fullmatch(_NUMBER, text):
        return float(text) * bare
    if not re.fullmatch(rf"(?:{_NUMBER} ?[a-z]+ ?){{1,4}}", text):
        return None
    parts = re.findall(rf"({_NUMBER}) ?([a-z]+)", text)
    units = [_UNITS.get(re.sub(r"(?<=..)s$", "", unit), 0) for _, unit in parts]
    if min(units) < shortest_unit:
        return None
    return sum(float(number) * unit for (number, _), unit in zip(parts, units, strict=True))


def as_flag(value: object) -> bool | None:
    """Read true/false, yes/no, on/off or 1/0 from a bool, an int or text in any case. Anything else gives None."""
    if isinstance(value, str):
        return FLAG_WORDS.get(value.lower())
    return bool(value) if isinstance(value, int) and value in (0, 1) else None


def is_set(argument: object) -> bool:
    """Whether an argument of a job turns something on. salt-call sends keywords as text, so None is a word too."""
    if isinstance(argument, str):
        return as_flag(argument) is not False and argument.lower() not in ("", "none", "null")
    return bool(argument)


def as_text(value: object) -> str:
    """`value` as text that can always be encoded, whatever a minion sent."""
    if isinstance(value, bytes):
        return value.decode("utf-8", "replace")
    if isinstance(value, str):
        return value if value.isascii() else value.encode("utf-8", "replace").decode()
    try:
        return as_text(str(value))
    except (RecursionError, ValueError):
        return f"<{type(value).__name__}>"


def brief(value: object, limit: int = 300) -> str:
    """`value` on one line of at most `limit` characters, with a mark where it was cut."""
    if type(value) is str and len(value) <= limit and value.isascii():
        return " ".join(value.split())
    head = value[: limit * 8] if isinstance(value, (str, bytes)) else value
    line = " ".join(as_text(head)[: limit * 8].split())
    return line if len(line) <= limit else line[: limit - 4] + " [\u2026]"


def listing(names: Iterable[str], limit: int = 5) -> str:
    """The first few of `names`, sorted, and how many more there are."""
    ordered = sorted(names)
    more = f" and {len(ordered) - limit} more" if len(ordered) > limit else ""
    return ", ".join(ordered[:limit]) + more


def closest(word: str, choices: Iterable[str], cutoff: float) -> str | None:
    """The choice that is most like `word`, if any is at least as alike as `cutoff`, which runs from 0 to 1."""
    return next(iter(difflib.get_close_matches(word, choices, n=1, cutoff=cutoff)), None)


def nearest(word: object, valid: Iterable[str]) -> str:
    """A sentence that offers the valid word closest to `word`, or else all of them."""
    choices = list(valid)
    close = closest(brief(word, 100).lower(), choices, 0.5)
    return f"Did you mean '{close}'?" if close else f"Use one of: {', '.join(choices)}."
