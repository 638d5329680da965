"""Makes data fit to send to the master: without secret arguments, and without values that Salt cannot pack."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import salt.payload

WITHHELD = "<withheld>"
_SECRET = re.compile(
    r"^(pillar|pillar_override|env|stdin|context|contents)$|passw|passphrase|secret|token|credential"
    r"|(^|_)(pass|pwd|pw|psk|auth|authorization|cookie)$|(_|api|access|private)key$",
    re.IGNORECASE,
)
_KEYWORD = re.compile(r"(\w+)=")
_MAX_DEPTH = 200


def without_secrets(value: object, depth: int = 0) -> Any:
    """A copy of some arguments, without the values of keywords such as `password`, `env` and `pillar`."""
    if depth > _MAX_DEPTH:
        return WITHHELD
    if isinstance(value, Mapping):
        return {
            key: WITHHELD if each and _SECRET.search(str(key)) else without_secrets(each, depth + 1)
            for key, each in value.items()
        }
    if isinstance(value, (list, tuple)):
        return [without_secrets(each, depth + 1) for each in value]
    keyword = _KEYWORD.match(value) if isinstance(value, str) else None
    return keyword[0] + WITHHELD if keyword and _SECRET.search(keyword[1]) else value


def arguments_for(function: Callable[..., object], args: Sequence[Any]) -> list[Any]:
    """The same for a call, which may give a password by its position. Each mapping in `args` holds keywords."""
    names = iter(inspect.signature(function).parameters)
    is_secret = [not isinstance(each, Mapping) and _SECRET.search(next(names, "")) for each in args]
    return [WITHHELD if is_secret[at] and each else without_secrets(each) for at, each in enumerate(args)]


def packed_size(value: object) -> int | None:
    """None if Salt cannot send the value."""
    try:
        packed = salt.payload.dumps(value)
        salt.payload.loads(packed)  # A tuple as a key can be packed, but not unpacked.
    except Exception:
        return None
    return len(packed)


def sendable(value: object, path: str, offenders: list[str], within: tuple[int, ...] = ()) -> Any:
    """A copy of `value` in which text stands for each part that cannot be sent. `offenders` gets their paths."""
    kind, inside = type(value).__name__, (*within, id(value))
    if id(value) in within or len(within) > _MAX_DEPTH:
        kind += " that holds itself" if id(value) in within else " nested too deeply"
    elif isinstance(value, Mapping):
        return {
            _sendable_key(key, path, offenders): sendable(each, f"{path}[{key!r:.60}]", offenders, inside)
            for key, each in value.items()
        }
    elif isinstance(value, (list, tuple, set)):
        return [sendable(each, f"{path}[{at}]", offenders, inside) for at, each in enumerate(value)]
    elif packed_size(value):
        return value
    offenders.append(f"{path} (of type {kind})")
    return value.encode("utf-8", "replace").decode() if isinstance(value, str) else f"<{kind}>"


def _sendable_key(key: object, path: str, offenders: list[str]) -> Any:
    if packed_size({key: None}):
        return key
    offenders.append(f"a key of {path} (of type {type(key).__name__})")
    return f"{key!r:.200}"
