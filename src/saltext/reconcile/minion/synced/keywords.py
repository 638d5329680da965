"""Finds a keyword that is nearly the name of a parameter, and that nothing reads.

Salt refuses an unknown keyword only if the state's function has no `**kwargs`, and the most used ones have that.
"""

from __future__ import annotations

import contextlib
import difflib
import inspect
import os
import re
from collections.abc import Iterator, Mapping
from types import CodeType
from typing import Any

import salt.state

from .turn import Turn, listed, local_path

_GLOBAL = salt.state.STATE_INTERNAL_KEYWORDS | {"name", "name_order", "prerequired", "provider", "aggregate", "sfun"}
_REQUISITES = ("require", "watch", "onchanges", "onfail", "prereq", "listen")
_REQUISITE_NAMES = sorted(each for each in _GLOBAL if each.partition("_")[0] in _REQUISITES)
_GUARDS = dict.fromkeys(("onlyif", "unless"))
_OPTIONS = {
    **dict.fromkeys(("check_cmd", "creates", "runas")),
    **dict.fromkeys(("failhard", "parallel", "reload_modules", "reload_grains", "reload_pillar"), False),
}
# These states of Salt's hand their keywords on, but only to functions that look them up by name.
_READ_BY_NAME = frozenset({"archive", "cmd", "cron", "file", "pip", "pkg", "service", "ssh_auth", "virtualenv"})
# These do nothing with their keywords. A renderer reads those of `stateconf`.
_TAKE_ANYTHING = frozenset({"stateconf", "test"})
# Documented arguments that a signature does not show.
_UNDECLARED: dict[str, dict[str, Any]] = {
    "archive.extracted": {"keep_source": True},
    "cmd.script": {"args": None},
    "file.directory": {"mode": None},
    "pkg.installed": {"hold": None},
    "service.running": {"reload": False, "full_restart": False},
}
CONTENTS = ("source", "contents", "contents_pillar", "contents_grains")
_MAX_TEMPLATE = 1024 * 1024


def misspelt(turn: Turn) -> Iterator[str]:
    given = turn.low.keys() - _GLOBAL
    function, parameters = _signature(turn) if given else (None, None)
    if parameters is None:
        return
    for key in sorted(given - parameters.keys(), key=str):
        if not isinstance(key, str) or key.startswith("__"):
            continue
        meant = _requisite_meant(turn, key, function) or _parameter_meant(turn, key, function, parameters)
        if meant and not (
            is_lent(turn, key) or _is_read(turn, key, function) or _is_for_the_template(turn, key, meant)
        ):
            yield f"{turn.function} has no argument {key!r}. Did you mean {meant!r}?"


def is_lent(turn: Turn, key: str) -> bool:
    """`use` copies every argument of another state, also those that only the other has a use for."""
    low = turn.low
    lenders = (each for each in turn.chunks or () if ("use" in low or "use_in" in each) and each["fun"] != low["fun"])
    return any(each.get(key) == low[key] for each in lenders)


def _signature(turn: Turn) -> tuple[Any, Any]:
    """The state's function, and its parameters with their defaults. Those are None if Salt checks the keywords."""
    known: dict[str, tuple[Any, Any]] = vars(turn.engine).setdefault("reconcile_signatures", {})
    if turn.function not in known:
        function = inspect.unwrap(turn.engine.states[turn.function])
        parameters = inspect.signature(function).parameters.values()
        named = {each.name: each.default for each in parameters if each.kind is not each.VAR_KEYWORD}
        is_open = len(named) < len(parameters) and inspect.isfunction(function)
        known[turn.function] = function, {**named, **_UNDECLARED.get(turn.function, {})} if is_open else None
    return known[turn.function]


def slip(word: str, name: str) -> str | None:
    """How `word` misses `name`: by a `typo`, or by so little that it may be another `word`. None if it is far off."""
    if sorted(re.split("[-_ ]", word.lower())) == sorted(name.split("_")):
        return "typo"
    word, name = re.sub("[-_ ]", "", word.lower()), name.replace("_", "")
    if word == name:
        return "typo"
    if word[:1] != name[0] and sorted(word) != sorted(name):
        return None
    if name in (word + "s", word[:-1] if word.endswith("s") else None):
        return "word"
    added, lost = _difference(word, name)
    if len(added) == 2 and added == lost[::-1]:
        return "typo"
    if len(name) < 4 or len(added) > 1 or len(lost) > 1:
        return None
    return "typo" if not added or (not lost and added * 2 in word) else "word"


def _difference(one: str, other: str) -> tuple[str, str]:
    """What is left of two words without the start and the end that they share."""
    while one and one[:1] == other[:1]:
        one, other = one[1:], other[1:]
    while one and one[-1:] == other[-1:]:
        one, other = one[:-1], other[:-1]
    return one, other


def _nearest_requisite(key: str) -> str | None:
    meant = next((name for name in _REQUISITE_NAMES if slip(key, name)), None)
    stem = key.partition("_")[0]
    if meant is None and stem in _REQUISITES and re.fullmatch(r"(_(any|all|in|on))+", key[len(stem) :]):
        return f"{stem}_in" if key.endswith("_in") else stem
    return meant


def _requisite_meant(turn: Turn, key: str, function: object) -> str | None:
    """A keyword such as `requires` or `onchanges_any_in` counts only if its value names states."""
    targets = turn.low[key]
    meant = _nearest_requisite(key) if isinstance(targets, list) and targets else None
    if meant is None:
        return None
    chunks = turn.chunks or ()
    modules = {"sls", "id", "pkg", "file", "service", "cmd", *(each["state"] for each in chunks)}
    ids = [each["__id__"] for each in chunks] if _reads_by_name(turn, function) else []
    are_states = all(len(t) == 1 and next(iter(t)) in modules if isinstance(t, Mapping) else t in ids for t in targets)
    return meant if are_states else None


def _parameter_meant(turn: Turn, key: str, function: object, parameters: Mapping[str, Any]) -> str | None:
    low, value = turn.low, turn.low[key]
    defaults = {**_GUARDS, **_OPTIONS, **parameters}
    near = (name for name in defaults if slip(key, name))
    name = max(near, key=lambda name: difflib.SequenceMatcher(None, key, name).ratio(), default=None)
    if name is None or value is None or value == defaults[name]:
        return None
    is_given = low["name"] != low.get("__id__") if name == "name" else name in low
    if is_given or _is_moot(turn, name, value):
        return None
    return name if name in _GUARDS or _reads_by_name(turn, function) else None


def _is_moot(turn: Turn, name: str, value: object) -> bool:
    """Whether the right name would have changed nothing."""
    if name == "makedirs":
        return os.path.isdir(os.path.dirname(local_path(turn.low["name"]) or ""))
    return name == "creates" and not any(map(local_path, listed(value)))


def _reads_by_name(turn: Turn, function: Any) -> bool:
    """False for a state that may take any keyword for data, as `iptables.append` and `module.run` do."""
    if turn.low["state"] in _READ_BY_NAME and _is_salts(function):
        return True
    with contextlib.suppress(OSError):
        source, name = inspect.getsource(function), inspect.getfullargspec(function).varkw
        by_name = re.findall(rf"""\b{name}(?:\.get\(|\.pop\(|\[)["']\w+["'][],)]|["'] (?:not )?in {name}\b""", source)
        is_plain = source.startswith("def ") and not re.search(r"locals\(|__low", source)
        return (
            is_plain
            and turn.low["state"] not in _TAKE_ANYTHING
            and len(re.findall(rf"\b{name}\b", source)) == len(by_name) + 1
        )
    return False


def _is_salts(function: object) -> bool:
    return ".int." in function.__module__


def _is_read(turn: Turn, key: str, function: Any) -> bool:
    """Whether the state, a helper of its, its `mod_watch` or an execution function that it calls names the keyword."""
    around = function.__globals__
    own = {name for name in function.__code__.co_names if name.startswith("_")} if _is_salts(function) else around
    helpers = [each for name, each in around.items() if name in own or name.startswith("mod_")]
    words = {word for each in (function, *helpers) for word in _words_of(each)}
    if turn.low["state"] == "module":
        words.add(str(turn.low["name"]))
    # Looking for a function that is not loaded would load every module.
    loaded = getattr(turn.engine.functions, "_dict", {})
    return key in words or any(key in _words_of(loaded[word]) for word in words if word in loaded)


def _words_of(function: object) -> set[str]:
    function = inspect.unwrap(function) if inspect.isfunction(function) else None
    if not inspect.isfunction(function):
        return set()
    words, parts = set(inspect.signature(function).parameters), [function.__code__]
    for part in parts:
        if isinstance(part, str):
            words.add(part)
        elif isinstance(part, (CodeType, tuple, frozenset)):
            parts.extend(part.co_consts if isinstance(part, CodeType) else part)
    return words


def _is_for_the_template(turn: Turn, key: str, meant: str) -> bool:
    """A template gets every free keyword. So only a plain typo counts there, and only if the template lacks it."""
    low = turn.low
    has_text = low["state"] != "file" or any(low.get(each) is not None for each in CONTENTS)
    if not (low.get("template") and has_text):
        return False
    is_requisite = meant in _REQUISITE_NAMES and all(isinstance(each, Mapping) for each in low[key])
    if slip(key, meant) != "typo" and not is_requisite:
        return True
    text = _template_text(turn)
    return text is None or bool(re.search(rf"\b({re.escape(key)}|include|import|extends|context)\b", text))


def _template_text(turn: Turn) -> str | None:
    source = turn.low.get("source")
    if source is None:
        return str(turn.low["contents"]) if "contents" in turn.low else None
    path = local_path(source) or (isinstance(source, str) and turn.ask("cp.is_cached", source, turn.saltenv))
    if not (path and os.path.isfile(path) and os.path.getsize(path) <= _MAX_TEMPLATE):
        return None
    with open(path, encoding="utf-8", errors="replace") as template:
        return template.read()
