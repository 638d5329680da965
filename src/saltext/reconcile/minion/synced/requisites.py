"""Finds the requisites that Salt drops without a word as it compiles a run."""

from __future__ import annotations

import functools
import glob
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from . import job as jobs
from .process import shared
from .turn import Turn, listed

_FORWARD = frozenset(
    {"require", "require_any", "watch", "watch_any", "onchanges", "onchanges_any", "onfail", "onfail_any", "onfail_all"}
    | {"prereq", "listen"}
)
_BACKWARD = frozenset({"require_in", "watch_in", "onchanges_in", "onfail_in", "prereq_in"})
_LENDING = frozenset({"use", "use_in"})
# Of two arguments with one of these names, Salt keeps the last.
_REPLACED = _FORWARD | {"listen_in", "unless", "onlyif"}
_CHECKED = _REPLACED | _BACKWARD | _LENDING | {"names"}


def requisite_in(original: Callable[..., Any], engine: Any, high: Any) -> Any:
    """Here the run has its `extend` declarations merged, and still has the states that it excludes."""
    with jobs.guarded("reading the requisites"):
        if jobs.is_running():
            engine.reconcile_dropped = dict(_dropped(high))
    return original(engine, high)


def unchecked(turn: Turn) -> Iterator[str]:
    low = turn.low
    if turn.chunks is None and shared.thread.started["fun"] in ("state.single", "state.low"):
        found = next(((key, "is never checked in a single state") for key in sorted(_FORWARD) if low.get(key)), None)
    else:
        found = getattr(turn.engine, "reconcile_dropped", {}).get((low.get("__id__"), low["state"]))
    if found and found[0] not in listed(turn.engine.opts.get("disabled_requisites")):
        yield f"Its {found[0]} {found[1]}."


def _dropped(high: Mapping[str, Any]) -> Iterator[tuple[tuple[str, str], tuple[str, str]]]:
    names = functools.lru_cache(maxsize=1)(lambda: set(_names_in(high)))

    def is_known(target: str) -> bool:
        # A wildcard may be meant to match nothing.
        return target in high or glob.has_magic(target) or target in names()

    for name, body in high.items():
        for module, arguments in body.items() if isinstance(body, dict) and not str(name).startswith("__") else ():
            if isinstance(arguments, list) and not module.startswith("__"):
                found = next(_lost_arguments(arguments, is_known), None) or _beside(body)
                if found:
                    yield (name, module), found


def _beside(body: Mapping[str, Any]) -> tuple[str, str] | None:
    """Salt 3006 and 3007 take these two for states without a function."""
    key = "require" if "require" in body else "watch" if "watch" in body else None
    return (key, "stands beside the state, and must be indented under it") if key else None


def _lost_arguments(arguments: list[Any], is_known: Callable[[str], bool]) -> Iterator[tuple[str, str]]:
    earlier: dict[str, Any] = {}
    for argument in arguments:
        for key in _CHECKED.intersection(argument) if isinstance(argument, dict) else ():
            value = argument[key]
            if key in _REPLACED and any(each not in listed(value) for each in listed(earlier.get(key))):
                yield key, "is written twice, and only the last one counts"
            earlier[key] = value
            if key == "names":
                yield from _lost_under_names(value)
            elif key in _BACKWARD or key in _LENDING or key == "listen":
                yield from _lost_targets(key, value, is_known)


def _lost_targets(key: str, targets: object, is_known: Callable[[str], bool]) -> Iterator[tuple[str, str]]:
    if isinstance(targets, str) and targets and key != "listen":
        yield key, "must be a list"
    for target in targets if isinstance(targets, list) else ():
        # Salt itself refuses an unknown target that names its module, except under `use`.
        if isinstance(target, dict) and key in _LENDING and "sls" not in target:
            target = next(iter(target.values()), None)
        if isinstance(target, str) and not is_known(target):
            yield key, f"names {target!r}, which is no state of this run"


def _lost_under_names(names: object) -> Iterator[tuple[str, str]]:
    lists = [each for entry in listed(names) if isinstance(entry, dict) for each in entry.values()]
    for argument in (each for arguments in lists for each in listed(arguments) if isinstance(each, dict)):
        for key in _BACKWARD.intersection(argument):
            yield key, "is never read under names"


def _names_in(high: Mapping[str, Any]) -> Iterator[str]:
    """Salt finds the target of `use` by the value of any argument."""
    lists = (each for body in high.values() if isinstance(body, dict) for each in body.values())
    arguments = (each for arguments in lists if isinstance(arguments, list) for each in arguments)
    for argument in (each for each in arguments if isinstance(each, dict)):
        names = [next(iter(each), None) if isinstance(each, dict) else each for each in listed(argument.get("names"))]
        yield from (each for each in (*names, *argument.values()) if isinstance(each, str))
