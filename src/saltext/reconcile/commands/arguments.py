"""Reads the arguments of runners and of the gate."""

import calendar
import contextlib
import datetime
import re
import time

from saltext.reconcile.model.errors import CommandError
from saltext.reconcile.model.status import STATUSES
from saltext.reconcile.text import as_flag, as_seconds, brief, nearest

TARGET_TYPES = (
    *("glob", "list", "pcre", "grain", "grain_pcre", "pillar", "pillar_pcre", "pillar_exact"),
    *("nodegroup", "compound", "compound_pillar_exact", "ipcidr", "range"),
)
RETURNS = ("all", "notable", "none", "summary", "report")
_MAX_EXPIRY = 3653 * 86_400


def read_jid(value: object) -> str:
    """Salt's command line turns a jid into a number."""
    jid = str(value).strip()
    if not re.fullmatch(r"[\w.-]{1,100}", jid, re.ASCII):
        raise CommandError(f"jid: {brief(value, 60)!r} is not a job id. One looks like 20270101120000000000.", 2)
    return jid


def read_choice(name: str, value: object, *choices: str) -> str:
    if str(value).lower() not in choices:
        raise CommandError(f"{name}: {brief(value, 60)!r} is not valid. {nearest(value, choices)}")
    return str(value).lower()


def read_flag(name: str, value: object) -> bool:
    """A form posted to salt-api sends truth values as text."""
    flag = as_flag(value or False)
    if flag is None:
        raise CommandError(f"{name}: {brief(value, 60)!r} is not valid. {nearest(value, ('true', 'false'))}")
    return flag


def read_choices(name: str, value: object, *choices: str) -> tuple[str, ...]:
    """Read a list of words, or several with commas between them."""
    words = value if isinstance(value, (list, tuple)) else [] if value is None else str(value).replace(",", " ").split()
    return tuple(dict.fromkeys(read_choice(name, word, *choices) for word in words))


def read_statuses(name: str, value: object) -> tuple[str, ...]:
    return read_choices(name, value, *STATUSES)


def read_seconds(name: str, value: object) -> float:
    if (seconds := as_seconds(value)) is None:
        raise CommandError(f"{name}: {brief(value, 60)!r} is not a length of time. Write seconds, or 30m, 12h or 7d.")
    return seconds


def read_time(name: str, value: object) -> float | None:
    """Read an age such as `12h`, or an ISO date or time, which is in UTC unless it says otherwise."""
    if value is None:
        return None
    text = str(value).strip()
    # Salt's command line makes a number of 20261201, and of a jid.
    if digits := re.fullmatch(r"(20\d\d)(\d\d)(\d\d)(?:T?(\d\d)(\d\d)?(\d\d)?(\d{6})?)?", text):
        text = "{}-{}-{}T{}:{}:{}.{:0<6}".format(*digits.groups("00"))
    elif not re.fullmatch(r"1\d{9}", text):  # This is a Unix time, which as an age would be half a century.
        with contextlib.suppress(CommandError):
            return time.time() - read_seconds(name, value)
    try:
        moment = datetime.datetime.fromisoformat(text.replace("Z", "+00:00"))
    except ValueError:
        raise CommandError(
            f"{name}: {brief(value, 60)!r} is not a time. {_nearest_time(text)}"
            "Write an age such as 12h, or 2027-01-31T09:00."
        ) from None
    return (moment if moment.tzinfo else moment.replace(tzinfo=datetime.timezone.utc)).timestamp()


def _nearest_time(text: str) -> str:
    if age := re.fullmatch(r"-?(\d{1,6}) ?(s(?:ec)?|min|h|d|w)[a-z]*(?: ago)?", text.lower()):
        return f"Did you mean '{age[1]}{age[2][0]}'? "
    if date := re.match(r"((?:19|20)\d\d)[-/.](\d\d?)[-/.](\d\d?)", text):
        year, month, day = map(int, date.groups())
        month, day = (day, month) if month > 12 >= day else (month, day)
        month = min(max(month, 1), 12)
        return f"Did you mean '{datetime.date(year, month, min(max(day, 1), calendar.monthrange(year, month)[1]))}'? "
    return "Did you mean '1d'? " if text.lower() in ("yesterday", "today") else ""


def read_expiry(value: object) -> float:
    """Read a length of time from now, or a date or time. A date lasts to its end, as a policy's `expires` does."""
    text, now = str(value).strip(), time.time()
    if re.fullmatch(r"\d{8}", text):
        text = f"{text[:4]}-{text[4:6]}-{text[6:]}"
    try:
        if (seconds := as_seconds(text)) is not None:
            until = now + seconds
        else:
            until = (read_time("expires", text) or 0) + (86_399 if len(text) == len("2027-01-31") else 0)
    except CommandError:
        raise CommandError(f"expires: {brief(value, 60)!r} is not a time. Write 7d, or 2027-01-31.") from None
    if not now <= until < now + _MAX_EXPIRY:
        raise CommandError(f"expires: {brief(value, 60)!r} is not within the next ten years. Write 7d, for example.")
    return until


def read_count(name: str, value: object) -> int:
    if not re.fullmatch(r"[1-9]\d{0,8}", str(value)):
        raise CommandError(f"{name}: {brief(value, 60)!r} is not valid. Give a whole number above 0.")
    return int(str(value))
