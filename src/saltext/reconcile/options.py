"""The engine's options, read from the master's config."""

import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from saltext.reconcile.redaction import site_pattern
from saltext.reconcile.text import DAY, as_flag, as_seconds, closest, nearest

_BESIDE = " (indented too little)"
# This key stands for a config that was not a mapping.
_NOT_A_MAPPING = "(not a mapping)"
_TWICE = "(listed twice)"
_POSTGRES = ("postgresql://", "postgres://")


class Options(NamedTuple):
    mode: str = "enforce"
    ledger: str | None = None
    keep_days: float = 30
    keep_returns: str = "notable"
    refresh_seconds: float = 60
    metrics_file: str | None = None
    cli: bool = True
    speed_ups: bool = True
    # Without this, policies come from the master's pillar alone, and no minion's pillar is read.
    minion_policies: bool = True
    api_users: tuple[str, ...] = ()
    # The ids of the syndics that may speak for other minions. None means that the option is not set.
    syndics: tuple[str, ...] | None = None
    # This is in seconds.
    stale_after: float = 86_400
    # This is in bytes.
    max_ledger_size: int | None = None
    redact: tuple[str, ...] = ()
    # The ledger's returns are redacted unless this is False. With True, lookups do not take them from the job cache.
    redact_returns: bool | None = None
    safe_pillar: tuple[str, ...] = ()
    # The compound target of the minions that get the minion side from the master's file server.
    minion_side: str | None = None
    # Where the engine keeps the fleet page current.
    fleet_page: str | None = None
    # What was wrong with the config. Each such option has its default, and `_CAUTIOUS` applies.
    problems: tuple[str, ...] = ()

    @property
    def postgres(self) -> str | None:
        return self.ledger if self.ledger and self.ledger.startswith(_POSTGRES) else None


# What a wrong config gets, whatever else it says: a wrong option may be the one that was meant to prevent a loss.
_CAUTIOUS = {"keep_days": 36_500, "max_ledger_size": None, "redact_returns": True, "syndics": ()}
IN_DOUBT = "Until that is fixed, nothing is pruned, new returns are stored redacted, and no syndic is believed."


class _Syntax(NamedTuple):
    # It gives the option's value from what was written, or raises ValueError.
    read: Callable[[object], object]
    expected: str


def _word(value: object, *words: str) -> str:
    # YAML reads `no` and `off` as False.
    word = "none" if value is False else str(value).strip().lower()
    if value is None or word not in words:
        raise ValueError(value)
    return word


def _path(value: object, *others: str) -> str | None:
    if value is None or (isinstance(value, str) and value.startswith(("/", *others))):
        return value
    raise ValueError(value)


def _size(value: object) -> int | None:
    """Read bytes, or a number with a unit. A small number may lack its unit, and would empty the ledger."""
    if value is None:
        return None
    found = re.fullmatch(r"(\d{1,15}(?:\.\d{1,9})?) ?(?:([kmgt])(i?))?b?", str(value).strip().lower())
    size = int(float(found[1]) * (1024 if found[3] else 1000) ** " kmgt".index(found[2] or " ")) if found else 0
    if size < 1_000_000:
        raise ValueError(value)
    return size


def _seconds(value: object, bare: int = 1, shortest_unit: int = 1) -> float:
    if not (seconds := as_seconds(str(value).lower(), bare, shortest_unit)):
        raise ValueError(value)
    return seconds


def _days(value: object) -> float:
    """`6m` is refused: whoever means months by it would lose them all."""
    return _seconds(value, DAY, shortest_unit=3600) / DAY


def _flag(value: object) -> bool:
    if (flag := as_flag(value.strip() if isinstance(value, str) else value)) is None:
        raise ValueError(value)
    return flag


def _names(value: object) -> tuple[str, ...]:
    """Read a list, a single name, or names with commas between them. YAML reads an id such as 101 as a number."""
    given = [] if value is None else value if isinstance(value, list) else [value]
    if not all(type(each) in (str, int) for each in given):
        raise ValueError(value)
    return tuple(name.strip() for each in given for name in str(each).split(",") if name.strip())


def _target(value: object) -> str | None:
    """Salt also takes a compound target as a list of its words, but a list of ids is the likelier meaning."""
    if value is None or value is False:
        return None
    if type(value) not in (str, int) or not str(value).strip():
        raise ValueError(value)
    return " ".join(str(value).split())


_FLAG, _NAMES = _Syntax(_flag, "true or false"), _Syntax(_names, "a list of names")
_PATH = _Syntax(_path, "an absolute path")
_TIME = _Syntax(_seconds, "a length of time above 0, such as 90s, 12h or 1d")
_SYNTAX = {
    "mode": _Syntax(lambda value: _word(value, "enforce", "audit"), "one of enforce, audit"),
    "ledger": _Syntax(lambda value: _path(value, *_POSTGRES), "an absolute path or postgresql://..."),
    "keep_days": _Syntax(_days, "a number of days above 0, such as 90, 400d or 52w"),
    "max_ledger_size": _Syntax(_size, "a size of 1MB or more, such as 500MB or 20GB"),
    "keep_returns": _Syntax(lambda value: _word(value, "notable", "all", "none"), "one of notable, all, none"),
    "refresh_seconds": _TIME,
    "stale_after": _TIME,
    "metrics_file": _PATH,
    "fleet_page": _PATH,
    "minion_side": _Syntax(_target, "a compound target, such as '*' or 'web* and G@os:Debian'"),
    "cli": _FLAG,
    "speed_ups": _FLAG,
    "minion_policies": _FLAG,
    "api_users": _NAMES,
    "syndics": _NAMES,
    "redact_returns": _FLAG,
    "safe_pillar": _Syntax(_names, "a list of pillar keys, such as app:version"),
}
_NAMED = (*_SYNTAX, "redact")
# Nothing else in a master's config is likely to have one of these names.
_OURS_ALONE = ("keep_days", "keep_returns", "max_ledger_size", "redact_returns", "safe_pillar")


def _entries(engines: object) -> list[dict[object, object]]:
    """`engines` is a mapping, or a list of names and mappings."""
    listed = engines if isinstance(engines, list) else [engines] if isinstance(engines, dict) else []
    return [{each: None} if isinstance(each, str) else each for each in listed if isinstance(each, (str, dict))]


def _outside(opts: Mapping[str, object]) -> list[str]:
    """Name the options that stand at the top of the master's config, where Salt's own and other extensions' do."""
    under = opts.get("reconcile")
    return [
        name
        for name in _NAMED
        if f"reconcile.{name}" in opts
        or (isinstance(under, Mapping) and name in under)
        or (name in opts and name in _OURS_ALONE)
    ]


def engine_config(opts: Mapping[str, object]) -> object:
    """What stands under `reconcile` in a master's `engines`, or None if the engine is not there."""
    engines = opts.get("engines") if opts.get("__role") == "master" else None
    entries = _entries(engines)
    ours = [entry for entry in entries if "reconcile" in entry]
    if not ours:
        return None
    # Options that are indented too little end up beside the engine's name, or pass for engines.
    strays: list[object] = [key for entry in entries for key in entry if key in _NAMED]
    strays += [key for key in ours[0] if key != "reconcile" and ours[0] is not engines]
    doubts = dict.fromkeys([f"{key}{_BESIDE}" for key in (*strays, *_outside(opts))] + [_TWICE] * (len(ours) > 1))
    config = ours[0]["reconcile"] or {}
    return {**config, **doubts} if doubts and isinstance(config, Mapping) else config


def read_options(config: object) -> Options:
    """This never raises, since the master must start. If `mode` can't be read it is audit, which changes nothing."""
    if not isinstance(config, Mapping) or _NOT_A_MAPPING in config:
        return _in_doubt(
            {"mode": "audit"}, ["engines:reconcile: expected a mapping of options. Running in audit mode."]
        )
    values: dict[str, object] = {}
    problems: list[str] = []
    audit = False
    for key, value in config.items():
        try:
            values[key] = _usable_patterns(value, problems) if key == "redact" else _SYNTAX[key].read(value)
        except (KeyError, ValueError):
            about_mode = (
                closest(str(key).removesuffix(_BESIDE).lower(), ["mode"], 0.75) or str(value).lower() == "audit"
            )
            problems.append(_problem(key, value) + (" Running in audit mode." if about_mode else ""))
            audit = audit or bool(about_mode)
    if audit:
        values["mode"] = "audit"
    return _in_doubt(values, problems) if problems else _options(values)


def _problem(key: object, value: object) -> str:
    if key == _TWICE:
        return "engines:reconcile: the engine is listed twice. Keep one entry, with all of its options."
    if (name := str(key).removesuffix(_BESIDE)) != key and name in _NAMED:
        return f"engines:reconcile:{key}: it has no effect there. Put it under reconcile, in engines."
    if not isinstance(key, str) or key not in _SYNTAX:
        return f"engines:reconcile:{key}: unknown option. {nearest(key, _NAMED)}"
    got = "" if key == "ledger" else f", got {value!r}"  # The ledger's value may hold a password.
    return f"engines:reconcile:{key}: expected {_SYNTAX[key].expected}{got}."


def _in_doubt(values: Mapping[str, object], problems: list[str]) -> Options:
    return _options({**values, **_CAUTIOUS, "problems": (*problems[:-1], f"{problems[-1]} {IN_DOUBT}")})


def _options(values: Mapping[str, Any]) -> Options:
    return Options(**values)


def _usable_patterns(value: object, problems: list[str]) -> tuple[str, ...]:
    """One bad entry must not turn the others off. An entry may itself be a secret, so none is quoted."""
    usable = []
    for number, entry in enumerate([] if value is None else value if isinstance(value, list) else [value], 1):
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
    return tuple(usable)


def make_engine_startable(opts: Mapping[str, Any]) -> None:
    """Salt passes an engine's config as keywords, and stops or fails on any that is not a mapping of names."""
    engines = opts["engines"]
    for engine in engines if isinstance(engines, list) else [engines]:
        config = engine.get("reconcile") if isinstance(engine, dict) else None
        if isinstance(config, Mapping):
            engine["reconcile"] = {str(key): value for key, value in config.items()}
        elif config is not None:
            engine["reconcile"] = {_NOT_A_MAPPING: True} if config or isinstance(config, (int, float)) else {}
