"""Globs and regular expressions. Each compiles on first use, as most are never tried."""

import fnmatch
import functools
import re
from collections.abc import Callable
from typing import Any

WILDCARD = re.compile(r"[*?\[]")
# Enough for a large fleet in which each minion has patterns of its own. Only those that are tried take memory.
MAX_COMPILED = 32_768


@functools.lru_cache(maxsize=MAX_COMPILED)
def _glob(pattern: str) -> Callable[[str], object]:
    # fnmatch builds expressions that do not backtrack from one star into another.
    return re.compile(fnmatch.translate(pattern)).match


def glob_matches(pattern: str, text: str) -> bool:
    """Whether `text` is `pattern` to the letter, or matches it as a glob."""
    return pattern == text or (WILDCARD.search(pattern) is not None and _glob(pattern)(text) is not None)


def any_glob(patterns: tuple[str, ...], text: str | None) -> bool:
    return text is not None and any(glob_matches(pattern, text) for pattern in patterns)


@functools.lru_cache(maxsize=MAX_COMPILED)
def regex(pattern: str) -> Any:
    """`pattern` for RE2, which takes linear time on any text. `^` and `$` match at each line.

    Raises ValueError with RE2's own message.
    """
    import re2

    options = re2.Options()
    options.log_errors = False
    options.never_capture = True
    try:
        return re2.compile(b"(?m)" + pattern.encode(), options)
    except re2.error as error:
        cause = error.args[0]
        raise ValueError(cause.decode(errors="replace") if isinstance(cause, bytes) else cause) from None
