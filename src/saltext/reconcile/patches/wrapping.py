"""Wraps a function of Salt's: once, only if its signature is the one we know, and loudly if it cannot."""

import functools
import importlib
import inspect
import logging
from collections.abc import Callable
from typing import Any

log = logging.getLogger(__name__)

INSTALLED = "installed"
# What became of each seam in this process: INSTALLED, or why not.
STATE: dict[str, str] = {}


def wrap(target: str, parameters: str, around: Callable[..., Any]) -> bool:
    """Replace `module:Class.function` with a call of `around(original, ...)`.

    The function's first parameters must be `parameters`. Returns whether the seam is in place.
    """
    key = f"{around.__module__.rpartition('.')[2]} at {target}"
    if key in STATE:
        return STATE[key] == INSTALLED
    module, _, path = target.partition(":")
    *classes, name = path.split(".")
    try:
        owner = functools.reduce(getattr, classes, importlib.import_module(module))
        original = getattr(owner, name)
        found = list(inspect.signature(original).parameters)
        if found[: len(parameters.split())] != parameters.split() or inspect.iscoroutinefunction(original):
            raise TypeError(f"it takes ({', '.join(found)})")
    except (ImportError, AttributeError, TypeError, ValueError) as error:
        STATE[key] = f"not installed, since this Salt differs from 3006 to 3008: {error}"
        log.error("reconcile: the seam %s is %s. Salt's own results stand there.", key, STATE[key])
        return False

    @functools.wraps(original)
    def seam(*args: Any, **kwargs: Any) -> Any:
        return around(original, *args, **kwargs)

    setattr(owner, name, seam)
    STATE[key] = INSTALLED
    return True
