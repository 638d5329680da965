"""Waiting for a condition, with a deadline."""

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

# Generous, since a deadline only matters when something is already wrong.
PATIENCE = 120.0


def wait_until(
    condition: Callable[[], T | None], what: str = "a condition", *, timeout: float = PATIENCE, every: float = 0.1
) -> T:
    """The first true value that `condition` gives. Raises TimeoutError, naming `what`, if none comes."""
    deadline = time.monotonic() + timeout
    while True:
        asked = time.monotonic()
        if value := condition():
            return value
        if (now := time.monotonic()) > deadline:
            raise TimeoutError(f"Waited {timeout:g} seconds for {what}. The last answer was {value!r}.")
        # A condition that runs a command would otherwise take a whole core from what it waits for.
        time.sleep(max(every, min(3 * (now - asked), 1)))
