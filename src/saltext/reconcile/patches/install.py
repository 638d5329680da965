"""Installs the patches of a feature: all of them, or none if any target is not the function that we know."""

import functools
import importlib
import inspect
import logging
from collections.abc import Callable

from saltext.reconcile.patches.table import FEATURES, Feature, Patch

log = logging.getLogger(__name__)

INSTALLED = "installed"
# The state of a patch that does not fit Salt's function, or is not in place, starts with these words.
REFUSED = "not installed"
_STARS: dict[object, str] = {inspect.Parameter.VAR_POSITIONAL: "*", inspect.Parameter.VAR_KEYWORD: "**"}
_BY_NAME = {feature.name: feature for feature in FEATURES}

_Function = Callable[..., object]
_tried: dict[str, bool] = {}
# What we put in place of Salt's function, under the patch's target and wrapper.
_installed: dict[tuple[str, str], _Function] = {}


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

    version = salt.version.__saltstack_version__
    running = version.major, version.minor or 0
    is_known = not feature.until or any(last[0] == running[0] and running <= last for last in feature.until)
    return running >= feature.since and is_known


def refusal(feature: Feature) -> str | None:
    """Why the feature can't be installed in this Salt, or None if nothing is wrong. This installs nothing."""
    if not is_for_this_salt(feature):
        return None
    if feature.needs and refusal(_BY_NAME[feature.needs]):
        return f"it needs the patches for {feature.needs}"
    return next(filter(None, map(_mismatch, feature.patches)), None)


def absence(feature: Feature, process: str) -> str | None:
    """Why Salt would not call one of the feature's wrappers in this process, or None if all are in place."""
    if why := refusal(feature):
        return why
    for patch in feature.patches:
        if _installed.get(patch[:2]) not in _layers(patch.target):
            return f"{patch.target} is not wrapped in {process}"
    return None


def problem(feature: Feature, why: str) -> str:
    return (
        f"The patches for {feature.name} are {REFUSED}, since {why}. {feature.otherwise} "
        "Upgrade saltext-reconcile, or go back to a release of Salt that it supports."
    )


@functools.cache
def _mismatch(patch: Patch) -> str | None:
    target, wrapper, known, _ = patch
    try:
        layers = _layers(target)
        # A decorator that takes anything says nothing of the function inside it.
        found = next((each for each in map(_parameters, layers) if each[:1] != "*"), _parameters(layers[0]))
        _load_wrapper(wrapper)
    except Exception as error:  # Importing may raise anything.
        return f"{target} can't be patched: {type(error).__name__}: {error}"
    if inspect.iscoroutinefunction(layers[0]):
        return f"{target} is a coroutine in this Salt"
    return None if found == known else f"{target} takes ({found}) in this Salt, and this release expects ({known})"


def _parameters(function: _Function) -> str:
    return " ".join(_STARS.get(each.kind, "") + each.name for each in inspect.signature(function).parameters.values())


def _layers(target: str) -> list[_Function]:
    """The function that Salt would call, and each function that it wraps, from the outside in."""
    owner, name = _locate(target)
    layers = [getattr(owner, name)]
    for function in layers:
        if hasattr(function, "__wrapped__"):
            inner = [function.__wrapped__]
        else:  # Salt's decorator of `State.call` has the function only in its closure.
            cells = getattr(function, "__closure__", None) or ()
            inner = [cell.cell_contents for cell in cells if inspect.isfunction(cell.cell_contents)]
        layers += [each for each in inner if each not in layers]
    return layers


def _locate(target: str) -> tuple[object, str]:
    """The module or class that holds the target, and the target's name in it."""
    module, _, path = target.partition(":")
    *classes, name = path.split(".")
    return functools.reduce(getattr, classes, importlib.import_module(module)), name


def _load_wrapper(wrapper: str) -> _Function:
    module, _, name = wrapper.rpartition(".")
    function: _Function = getattr(*_locate(f"{__package__}.{module}:{name}"))
    return function


def _wrap(patch: Patch) -> None:
    if patch[:2] in _installed:  # Two features can share a patch.
        return
    owner, name = _locate(patch.target)
    original, wrapper = getattr(owner, name), _load_wrapper(patch.wrapper)

    @functools.wraps(original)
    def patched(*args: object, **kwargs: object) -> object:
        return wrapper(original, *args, **kwargs)

    _installed[patch[:2]] = patched
    setattr(owner, name, patched)
