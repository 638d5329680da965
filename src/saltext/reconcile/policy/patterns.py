"""Globs, regular expressions and queries. Each compiles on first use, as most are never tried."""

import fnmatch
import functools
import itertools
import re
from collections.abc import Callable
from typing import Any

WILDCARD = re.compile(r"[*?\[]")


@functools.lru_cache(maxsize=4096)
def _glob(pattern: str) -> Callable[[str], object]:
    # fnmatch builds expressions that do not backtrack from one star into another.
    return re.compile(fnmatch.translate(pattern)).match


def glob_matches(pattern: str, text: str) -> bool:
    """Whether `text` is `pattern` to the letter, or matches it as a glob."""
    return pattern == text or (WILDCARD.search(pattern) is not None and _glob(pattern)(text) is not None)


def any_glob(patterns: tuple[str, ...], text: str | None) -> bool:
    return text is not None and any(glob_matches(pattern, text) for pattern in patterns)


@functools.lru_cache(maxsize=1024)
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


@functools.lru_cache(maxsize=1024)
def query(expression: str) -> Any:
    """`expression` as JMESPath. Raises ValueError, also for a call that could never work."""
    import jmespath

    try:
        # Salt may have raised Python's own limit.
        if max(itertools.accumulate((char in "([{") - (char in ")]}") for char in expression), default=0) > 200:
            raise RecursionError
        compiled = jmespath.compile(expression)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    nodes = [compiled.parsed]
    for node in nodes:
        if node["type"] == "function_expression":
            _check_call(node["value"], len(node["children"]))
        nodes += [child for child in node["children"] if isinstance(child, dict)]
    return compiled


def _check_call(name: str, given: int) -> None:
    """JMESPath finds these faults only when it runs, where they would pass for data of another shape."""
    import jmespath.functions

    function = getattr(jmespath.functions.Functions, f"_func_{name}", None)
    if function is None:
        raise ValueError(f"JMESPath has no function {name}()")
    wanted = len(function.signature)
    if given < wanted or (given > wanted and not function.signature[-1].get("variadic")):
        raise ValueError(f"{name}() takes {wanted} argument(s), not {given}")


def query_holds(expression: str, value: object) -> bool:
    """Whether the query finds something true by JMESPath's rules, in which 0 is true."""
    compiled = query(expression)
    try:
        # A tuple reaches the master as a list, so it must read as one on the minion too.
        found = compiled.search(list(value) if isinstance(value, tuple) else value)
    except (ValueError, TypeError, LookupError, RecursionError, OverflowError):
        return False  # The data has another shape than the query expects.
    return not (found is None or found is False or (isinstance(found, (str, list, dict)) and not found))
