"""Counts the attempts that a state's own `retry` made. Salt tells of them only in the state's comment."""

import re

_MARK = "Returned a result of"
_ATTEMPT = re.compile(rf'^Attempt (\d{{1,6}}): {_MARK} "', re.MULTILINE)
_MAX_STATES = 20


def retried_states(value: object) -> dict[str, int]:
    """Give the number of attempts of each state of a state run that took more than one, by its id."""
    found = {}
    for tag, state in value.items() if isinstance(value, dict) else ():
        comment = state.get("comment") if type(state) is dict else None
        if type(comment) is str and _MARK in comment and (numbers := _ATTEMPT.findall(comment)):
            found[str(state.get("__id__", tag))] = max(map(int, numbers)) + 1
            if len(found) == _MAX_STATES:
                break
    return found
