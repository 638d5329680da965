"""Installs the patches of a feature: all of them, or none if any target is not the function that we know."""

import functools
import importlib
import inspect
import logging
from collections.abc import Callable
from typing import Any

from saltext.reconcile.patches.table import FEATURES, Feature, Patch

log = logging.getLogger(__name__)

INSTALLED = "installed"
# The state of a patch that Salt's function does not fit starts with these words.
REFUSED = "not installed"
_STARS: dict[object, str] = {inspect.Parameter.VAR_POSITIONAL: "*", inspect.Parameter.VAR_KEYWORD: "**"}
_BY_NAME = {feature.name: feature for feature in FEATURES}

_tried: dict[str, bool] = {}
_installed: set[tuple[str, str]] = set()


def install(feature: Feature) -> bool:
    """Returns whether the feature is in place in this process. A second call does nothing."""
    if feature.name not in _tried:
        _tried[feature.name] = False  # Importing a target can make a loader, which calls us again.
        if why := refusal(feature):
            log.error("reconcile: %s", problem(feature, why))
        elif is_for_this_salt(feature) and (feature.needs is None or install(_BY_NAME[feature.needs])):
            for patch in feature.patches:
                _wrap(patch)
            _tried[feature.name] = True
    return _tried[feature.name]


def was_tried(feature: Feature) -> bool:
    return feature.name in _tried


def is_for_this_salt(feature: Feature) -> bool:
    import salt.version

    running = salt.version.__saltstack_version__
    return (running.major, running.minor or 0) >= feature.since


def refusal(feature: Feature) -> str | None:
    """Why the feature can't be installed in this Salt, or None if nothing is wrong. This installs nothing."""
    if not is_for_this_salt(feature):
        return None
    if feature.needs and refusal(_BY_NAME[feature.needs]):
        return f"it needs the patches for {feature.needs}"
    return next(filter(None, map(_mismatch, feature.patches)), None)


def problem(feature: Feature, why: str) -> str:
    return (
        f"The patches for {feature.name} are {REFUSED}, since {why}. {feature.otherwise} "
        "Upgrade saltext-reconcile, or go back to a release of Salt that it supports."
    )


@functools.cache
def _mismatch_of(target: str, wrapper: str, known: tuple[str, ...]) -> str | None:
    try:
        function = getattr(*_locate(target))
        parameters = inspect.signature(function).parameters.values()
        _load_wrapper(wrapper)
    except Exception as error:  # Importing may raise anything.
        return f"{target} can't be patched: {type(error).__name__}: {error}"
    found = " ".join(_STARS.get(each.kind, "") + each.name for each in parameters)
    if inspect.iscoroutinefunction(function):
        return f"{target} is a coroutine in this Salt"
    return None if found in known else f"{target} takes ({found}) in this Salt, and this release expects ({known[0]})"


def _mismatch(patch: Patch) -> str | None:
    return _mismatch_of(patch.target, patch.wrapper, (patch.signature, *patch.older.values()))


def _locate(target: str) -> tuple[object, str]:
    """The module or class that holds the target, and the target's name in it."""
    module, _, path = target.partition(":")
    *classes, name = path.split(".")
    return functools.reduce(getattr, classes, importlib.import_module(module)), name


def _load_wrapper(wrapper: str) -> Callable[..., object]:
    module, _, name = wrapper.rpartition(".")
    function: Callable[..., object] = getattr(*_locate(f"{__package__}.{module}:{name}"))
    return function


def _wrap(patch: Patch) -> None:
    if patch[:2] in _installed:  # Two features can share a patch.
        return
    _installed.add(patch[:2])
    owner, name = _locate(patch.target)
    original, wrapper = getattr(owner, name), _load_wrapper(patch.wrapper)

    @functools.wraps(original)
    def patched(*args: Any, **kwargs: Any) -> object:
        return wrapper(original, *args, **kwargs)

    setattr(owner, name, patched)
