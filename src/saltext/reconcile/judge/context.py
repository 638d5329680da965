"""What judging needs to know beyond the return itself."""

import functools
import re
import time
from collections.abc import Callable
from typing import NamedTuple

from saltext.reconcile.contracts import Relayed
from saltext.reconcile.model.returns import Return
from saltext.reconcile.text import as_flag


class RunContext(NamedTuple):
    """The date, and what this host knows of the SLS files and of its own config."""

    today: str
    # Whether the text of an SLS may turn an option on. None if the text cannot be read.
    mentions: Callable[[str, str], bool | None] = lambda sls, option: None
    # Whether `failhard` is on in the master's config.
    failhard: bool = False
    # The text of an SLS in each environment that has it. Empty if none can be read.
    sources: Callable[[str], tuple[str, ...]] = lambda sls: ()
    # Why the call that a relay passed on failed, if this host saw a failure that the value does not show.
    inner_failure: Callable[[Return, Relayed], str | None] = lambda relay, inner: None


def utc_date(at: float | None = None) -> str:
    return _date_of_day(int((time.time() if at is None else at) // 86_400))


@functools.lru_cache(maxsize=4)
def _date_of_day(day: int) -> str:
    return time.strftime("%Y-%m-%d", time.gmtime(day * 86_400))


def turns_on(text: str, option: str) -> bool:
    """Whether `text` names `option` other than to leave it as it is by default."""
    if option == "onfail_stop":  # The only one that is on by default.
        return option in text
    # YAML takes a word in mixed case, such as `oFF`, for text, and text counts as true.
    values = re.findall(rf"""\b{option}\b(?=['"]?\s{{0,9}}[:=]\s{{0,9}}([A-Z]?[a-z]+|[A-Z]+)\b|)""", text)
    return any(as_flag(value) is not False for value in values)
