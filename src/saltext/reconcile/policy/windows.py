"""Windows of time, such as `Sat 02:00-04:00 Europe/Berlin`. They go by the clock on the wall in their time zone."""

import datetime
import functools
import re
from typing import NamedTuple

from saltext.reconcile.text import brief, closest

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_WINDOW = re.compile(r"(?:(?P<days>.+?) )?(?P<start>\d\d?:\d\d)-(?P<end>\d\d?:\d\d)(?: (?P<zone>\S+))?", re.ASCII)
_DATE = re.compile(r"\d{4}-\d\d-\d\d", re.ASCII)
_MIDNIGHT = 24 * 60


class Window(NamedTuple):
    # It opens on these days of the week, with 0 for Monday, or on this one date.
    days: frozenset[int] | datetime.date
    # These are minutes after midnight. If `end` is the smaller, the window closes on the next day.
    start: int
    end: int
    zone: datetime.tzinfo

    def contains(self, moment: float) -> bool:
        """The start is inside the window, and the end is not."""
        local = datetime.datetime.fromtimestamp(moment, self.zone)
        day, minute = local.date(), local.hour * 60 + local.minute
        if self.end < self.start and minute < self.end:
            return self._opens_on(day - datetime.timedelta(days=1))
        return self._opens_on(day) and self.start <= minute and (minute < self.end or self.end < self.start)

    def _opens_on(self, day: datetime.date) -> bool:
        return day.weekday() in self.days if isinstance(self.days, frozenset) else day == self.days


def tidied(text: str) -> str:
    """Give the window with plain dashes and single spaces."""
    return re.sub(" ?([-,]) ?", r"\1", " ".join(re.sub("[\u2010-\u2015]", "-", text).split()))


@functools.lru_cache(maxsize=4096)
def parse(text: str) -> Window:
    """Read a window that has been `tidied`. Raises ValueError with the cause."""
    found = _WINDOW.fullmatch(text)
    if not found:
        raise ValueError("it needs one range of times on the 24-hour clock, with the days before it and the zone after")
    start, end = _minutes(found["start"]), _minutes(found["end"])
    if start in (end, _MIDNIGHT):
        raise ValueError("it starts where it ends, or at 24:00. A whole day is 00:00-24:00")
    return Window(_days(found["days"] or "mon-sun"), start, end, _zone(found["zone"] or "UTC"))


def _minutes(time: str) -> int:
    hour, minute = map(int, time.split(":"))
    if minute > 59 or hour * 60 + minute > _MIDNIGHT:
        raise ValueError(f"{time} is not a time of day")
    return hour * 60 + minute


def _days(text: str) -> frozenset[int] | datetime.date:
    if _DATE.fullmatch(text):
        return datetime.date.fromisoformat(text)
    days: set[int] = set()
    for span in re.split("[, ]", text):
        first, _, last = span.partition("-")
        start, end = _day(first), _day(last or first)
        days.update((start + step) % 7 for step in range((end - start) % 7 + 1))
    return frozenset(days)


def _day(word: str) -> int:
    for number, name in enumerate(_DAYS):
        if len(word) >= 3 and f"{name}s".startswith(word.lower()):
            return number
    raise ValueError(f"{brief(word, 40)!r} is not a day of the week, or a date written as YYYY-MM-DD")


def _zone(name: str) -> datetime.tzinfo:
    if name.upper() in ("UTC", "Z"):
        return datetime.timezone.utc
    import zoneinfo

    try:
        return zoneinfo.ZoneInfo(name)
    except (LookupError, ValueError, OSError):
        zones = {each.lower(): each for each in zoneinfo.available_timezones() if "/" in each}
        zones |= {key.rpartition("/")[2]: each for key, each in zones.items()}
        near = closest(name.lower(), zones, 0.85) if name.isascii() and not re.search(r"\d", name) else None
        hint = f", though {zones[near]} is" if near else ". Name it by its city"
        raise ValueError(f"{brief(name, 60)} is not a time zone{hint}") from None
