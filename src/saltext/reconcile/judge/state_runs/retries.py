"""Counts the attempts that a state's own `retry` made. Salt tells of them only in the state's comment."""

import contextlib
import re
from itertools import repeat

_MARK = "Returned a result of"
_ATTEMPT = re.compile(rf'^Attempt (\d{{1,6}}): {_MARK} "', re.MULTILINE)
_MAX_STATES = 20


def retried_states(value: object) -> dict[str, int]:
    """Give the number of attempts of each state of a state run that took more than one, by its id."""
    if not isinstance(value, dict):
        return {}
    with contextlib.suppress(TypeError):  # One search of all the comments rules out most runs.
        if _MARK not in "".join(map(dict.get, value.values(), repeat("comment"), repeat(""))):
            return {}
    found = {}
    for tag, state in value.items():
        comment = state.get("comment") if type(state) is dict else None
        if type(comment) is str and _MARK in comment and (numbers := _ATTEMPT.findall(comment)):
            found[str(state.get("__id__", tag))] = max(map(int, numbers)) + 1
            if len(found) == _MAX_STATES:
                break
    return found
