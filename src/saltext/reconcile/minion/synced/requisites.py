"""Finds the requisites that Salt drops without a word as it compiles a run."""

from __future__ import annotations

import fnmatch
import functools
import glob
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from . import job as jobs
from .evidence import Low, tag_of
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


class _Dropped(NamedTuple):
    key: str
    why: str
    # The targets of a `require`. Nothing is lost if they have passed by then.
    required: tuple[object, ...] = ()


def requisite_in(original: Callable[..., object], engine: Any, high: Any) -> Any:
    """Here the run has its `extend` declarations merged, and still has the states that it excludes."""
    with jobs.guarded("reading the requisites"):
        if jobs.is_running():
            engine.reconcile_dropped = dict(_dropped(high))
    return original(engine, high)


def unchecked(turn: Turn) -> Iterator[str]:
    low = turn.low
    if turn.chunks is None and shared.thread.started["fun"] in ("state.single", "state.low"):
        found = [_Dropped(key, "is never checked in a single state") for key in sorted(_FORWARD) if low.get(key)]
    else:
        found = getattr(turn.engine, "reconcile_dropped", {}).get((low.get("__id__"), low["state"]), ())
    for key, why, required in found:
        is_met = required and all(_has_passed(turn, each) for each in required)
        if not is_met and key not in listed(turn.engine.opts.get("disabled_requisites")):
            yield f"Its {key} {why}."


def _has_passed(turn: Turn, target: object) -> bool:
    module, name = next(iter(target.items()), (None, None)) if isinstance(target, dict) else ("id", target)

    def is_meant(low: Low) -> bool:
        names = [low.get("__sls__")] if module == "sls" else [low["__id__"], low["name"]]
        return module in ("sls", "id", low["state"]) and any(fnmatch.fnmatch(str(each), str(name)) for each in names)

    results = [turn.running.get(tag_of(low), {}).get("result", False) for low in turn.chunks or () if is_meant(low)]
    return bool(results) and False not in results


def _dropped(high: Mapping[str, Any]) -> Iterator[tuple[tuple[str, str], list[_Dropped]]]:
    names = functools.lru_cache(maxsize=1)(lambda: set(_names_in(high)))

    def is_known(target: str) -> bool:
        # A wildcard may be meant to match nothing.
        return target in high or glob.has_magic(target) or target in names()

    for name, body in high.items():
        for module, arguments in body.items() if isinstance(body, dict) and not str(name).startswith("__") else ():
            is_state = isinstance(arguments, list) and not module.startswith("__")
            if is_state and (found := [*_lost_arguments(arguments, is_known), *_beside(body)]):
                yield (name, module), found


def _beside(body: Mapping[str, object]) -> list[_Dropped]:
    """Salt 3006 and 3007 take these two for states without a function."""
    keys = (key for key in ("require", "watch") if key in body)
    return [_Dropped(key, "stands beside the state, and must be indented under it") for key in keys]


def _lost_arguments(arguments: list[Any], is_known: Callable[[str], bool]) -> Iterator[_Dropped]:
    earlier: dict[str, Any] = {}
    for argument in arguments:
        for key in _CHECKED.intersection(argument) if isinstance(argument, dict) else ():
            value = argument[key]
            if key in _REPLACED and (lost := tuple(e for e in listed(earlier.get(key)) if e not in listed(value))):
                yield _Dropped(key, "is written twice, and only the last one counts", lost if key == "require" else ())
            earlier[key] = value
            if key == "names":
                yield from _lost_under_names(value)
            elif key in _BACKWARD or key in _LENDING or key == "listen":
                yield from _lost_targets(key, value, is_known)


def _lost_targets(key: str, targets: object, is_known: Callable[[str], bool]) -> Iterator[_Dropped]:
    if isinstance(targets, str) and targets and key != "listen":
        yield _Dropped(key, "must be a list")
    for target in targets if isinstance(targets, list) else ():
        # Salt itself refuses an unknown target that names its module, except under `use`.
        if isinstance(target, dict) and key in _LENDING and "sls" not in target:
            target = next(iter(target.values()), None)
        if isinstance(target, str) and not is_known(target):
            yield _Dropped(key, f"names {target!r}, which is no state of this run")


def _lost_under_names(names: object) -> Iterator[_Dropped]:
    lists = [each for entry in listed(names) if isinstance(entry, dict) for each in entry.values()]
    for argument in (each for arguments in lists for each in listed(arguments) if isinstance(each, dict)):
        for key in _BACKWARD.intersection(argument):
            yield _Dropped(key, "is never read under names")


def _names_in(high: Mapping[str, object]) -> Iterator[str]:
    """Salt finds the target of `use` by the value of any argument."""
    lists = (each for body in high.values() if isinstance(body, dict) for each in body.values())
    arguments = (each for arguments in lists if isinstance(arguments, list) for each in arguments)
    for argument in (each for each in arguments if isinstance(each, dict)):
        names = [next(iter(each), None) if isinstance(each, dict) else each for each in listed(argument.get("names"))]
        yield from (each for each in (*names, *argument.values()) if isinstance(each, str))
