"""The engine's options, read from the master's config."""

import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from saltext.reconcile.redaction import site_pattern
from saltext.reconcile.text import as_flag, as_seconds, nearest

_BESIDE = " (indented too little)"
# This key stands for a config that was not a mapping.
_NOT_A_MAPPING = "(not a mapping)"
_POSTGRES = ("postgresql://", "postgres://")


class Options(NamedTuple):
    mode: str = "enforce"
    ledger: str | None = None
    keep_days: float = 30
    keep_returns: str = "notable"
    refresh_seconds: float = 60
    metrics_file: str | None = None
    cli: bool = True
    # Without this, policies come from the master's pillar alone, and no minion's pillar is read.
    minion_policies: bool = True
    api_users: tuple[str, ...] = ()
    # The ids of the syndics that may speak for other minions. None leaves that to any accepted key.
    syndics: tuple[str, ...] | None = None
    # This is in seconds.
    stale_after: float = 86_400
    # This is in bytes.
    max_ledger_size: int | None = None
    redact: tuple[str, ...] = ()
    redact_returns: bool = False
    safe_pillar: tuple[str, ...] = ()
    # What was wrong with the config. Each such option has its default.
    problems: tuple[str, ...] = ()

    @property
    def postgres(self) -> str | None:
        return self.ledger if self.ledger and self.ledger.startswith(_POSTGRES) else None


# A test of an option's value, and what it accepts in words.
_Check = tuple[Callable[[Any], object], str]


def _one_of(*words: str) -> _Check:
    return (lambda value: value in words), f"one of {', '.join(words)}"


def _is_path(value: object) -> bool:
    return value is None or (isinstance(value, str) and value.startswith("/"))


def _size(value: object) -> int | None:
    """Read bytes, or a number with a unit. A small number may lack its unit, and would empty the ledger."""
    found = re.fullmatch(r"(\d{1,15}(?:\.\d{1,9})?) ?(?:([kmgt])(i?))?b?", str(value).lower())
    if not found:
        return None
    size = int(float(found[1]) * (1024 if found[3] else 1000) ** " kmgt".index(found[2] or " "))
    return size if size >= 1_000_000 else None


def _is_texts(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(each, str) and each for each in value)


_POSITIVE = (lambda value: type(value) in (int, float) and 0 < value < 1e9), "a number above 0"
_FLAG = (lambda value: isinstance(value, bool)), "true or false"
_NAMES = (lambda value: isinstance(value, list) and all(isinstance(v, str) for v in value)), "a list of names"
_CHECKS: dict[str, _Check] = {
    "mode": _one_of("enforce", "audit"),
    "ledger": (
        lambda value: _is_path(value) or str(value).startswith(_POSTGRES),
        "an absolute path or postgresql://...",
    ),
    "keep_days": _POSITIVE,
    "max_ledger_size": (
        lambda value: value is None or bool(_size(value)),
        "a size of 1MB or more, such as 500MB or 20GB",
    ),
    "keep_returns": _one_of("notable", "all", "none"),
    "refresh_seconds": _POSITIVE,
    "stale_after": (as_seconds, "a length of time above 0, such as 90m, 12h or 1d"),
    "metrics_file": (_is_path, "an absolute path"),
    "cli": _FLAG,
    "minion_policies": _FLAG,
    "api_users": _NAMES,
    "syndics": _NAMES,
    "redact": (_is_texts, "a list of names and regular expressions"),
    "redact_returns": (lambda value: isinstance(value, bool), "true or false"),
    "safe_pillar": (_is_texts, "a list of pillar keys, such as app:version"),
}


def engine_config(opts: Mapping[str, Any]) -> object:
    """What stands under `reconcile` in a master's `engines`, or None if the engine is not there."""
    engines = opts.get("engines") if opts.get("__role") == "master" else None
    for engine in [engines] if isinstance(engines, dict) else engines if isinstance(engines, list) else ():
        if engine == "reconcile":
            return {}
        if isinstance(engine, dict) and "reconcile" in engine:
            # Options indented too little end up beside the engine's name.
            beside = {f"{key}{_BESIDE}": None for key in engine if key in _CHECKS and engine is not engines}
            config = engine["reconcile"] or {}
            return {**config, **beside} if beside and isinstance(config, Mapping) else config
    return None


def minion_side(opts: Mapping[str, Any]) -> bool:
    """Whether a minion's config turns the minion side on, with its option or by naming the executor."""
    named = "reconcile" in str(opts.get("module_executors"))
    return opts.get("__role") != "master" and (named or as_flag(opts.get("reconcile_minion_side")) is True)


def read_options(config: object) -> Options:
    """This never raises, since the master must start. If `mode` can't be read it is audit, which changes nothing."""
    if not isinstance(config, Mapping) or _NOT_A_MAPPING in config:
        return Options(
            mode="audit", problems=("engines:reconcile: expected a mapping of options. Running in audit mode.",)
        )
    values: dict[str, Any] = {}
    problems: list[str] = []
    in_doubt: dict[str, Any] = {}
    for key, value in config.items():
        if key in ("mode", "keep_returns") and isinstance(value, str):
            value = value.lower()
        if key == "redact":
            value = _usable_patterns(value, problems)
        if key in _CHECKS and _CHECKS[key][0](value):
            value = _size(value) if key == "max_ledger_size" else value
            value = as_seconds(value) if key == "stale_after" else value
            values[key] = tuple(value) if isinstance(value, list) else value
            continue
        if key in _CHECKS:
            # The ledger's value may hold a password.
            got = "" if key == "ledger" else f", got {value!r}"
            problems.append(f"engines:reconcile:{key}: expected {_CHECKS[key][1]}{got}.")
        else:
            problems.append(f"engines:reconcile:{key}: unknown option. {nearest(key, _CHECKS)}")
        if key in ("mode", f"mode{_BESIDE}") or str(value).lower() == "audit":
            in_doubt = {"mode": "audit"}
            problems[-1] += " Running in audit mode."
    return Options(**(values | in_doubt), problems=tuple(problems))


def _usable_patterns(value: object, problems: list[str]) -> list[str]:
    """One bad entry must not turn the others off. An entry may itself be a secret, so none is quoted."""
    usable = []
    for number, entry in enumerate(value if isinstance(value, list) else [value], 1):
        try:
            if not isinstance(entry, str) or not entry:
                raise ValueError("it is not text")
            site_pattern(entry)
            usable.append(entry)
        except ValueError as error:
            problems.append(
                f"engines:reconcile:redact: entry {number} is left out: {str(error).partition(':')[0]}. "
                "Write a name, or a regular expression for RE2."
            )
    return usable


def make_engine_startable(opts: Mapping[str, Any]) -> None:
    """Salt passes an engine's config as keywords, and stops or fails on any that is not a mapping of names."""
    engines = opts["engines"]
    for engine in engines if isinstance(engines, list) else [engines]:
        config = engine.get("reconcile") if isinstance(engine, dict) else None
        if isinstance(config, Mapping):
            engine["reconcile"] = {str(key): value for key, value in config.items()}
        elif config is not None:
            engine["reconcile"] = {_NOT_A_MAPPING: True} if config or isinstance(config, (int, float)) else {}
