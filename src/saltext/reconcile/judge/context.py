"""What judging needs to know beyond the return itself."""

import functools
import re
import time
from collections.abc import Callable
from typing import NamedTuple

from saltext.reconcile.text import as_flag

# Not an option of Salt's, but looked for like one: an SLS names a renderer that a minion may lack.
ODD_RENDERER = "#!"
_RENDERERS = frozenset({"jinja", "yaml", "yamlex", "json", "py", "pydsl", "pyobjects", "stateconf", "yaml_jinja"})


class RunContext(NamedTuple):
    """What judging needs to know of the world."""

    today: str
    # Whether the text of an SLS may turn an option on. None if the text cannot be read.
    mentions: Callable[[str, str], bool | None] = lambda sls, option: None
    # Whether `failhard` is on in the master's config.
    failhard: bool = False


def utc_date(at: float | None = None) -> str:
    return _date_of_day(int((time.time() if at is None else at) // 86_400))


@functools.lru_cache(maxsize=4)
def _date_of_day(day: int) -> str:
    return time.strftime("%Y-%m-%d", time.gmtime(day * 86_400))


def turns_on(text: str, option: str) -> bool:
    """Whether `text` names `option` other than to leave it as it is by default."""
    if option == "onfail_stop":  # The only one that is on by default.
        return option in text
    if option == ODD_RENDERER:
        pipe = text.partition("\n")[0][2:].split("|") if text.startswith("#!") and text[2:3] != "/" else ()
        return any(part.strip().partition(" ")[0] not in _RENDERERS for part in pipe)
    # YAML takes a word in mixed case, such as `oFF`, for text, and text counts as true.
    values = re.findall(rf"""\b{option}\b(?=['"]?\s{{0,9}}[:=]\s{{0,9}}([A-Z]?[a-z]+|[A-Z]+)\b|)""", text)
    return any(as_flag(value) is not False for value in values)
