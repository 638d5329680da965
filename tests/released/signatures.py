"""The arguments of the functions that Salt's loader finds."""

import inspect
import runpy
from pathlib import Path

_ROOT = Path(__file__).parents[2]


def signatures(root=_ROOT):
    """For each runner and state function, its parameters as `name`, `name=default`, `*name` and `**name`."""
    found = {}
    for kind in ("runners", "states"):
        path = str(root / kind / "reconcile.py")
        for name, function in runpy.run_path(path, run_name=kind).items():
            if inspect.isfunction(function) and function.__module__ == kind and not name.startswith("_"):
                parameters = inspect.signature(function).parameters.values()
                found[f"{kind}: {name}"] = [str(each.replace(annotation=each.empty)) for each in parameters]
    return found
