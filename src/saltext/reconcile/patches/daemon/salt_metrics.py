"""Corrects Salt 3008's OpenTelemetry counters of jobs. Salt counts our probes, and returns not yet judged."""

import contextvars
from collections.abc import Callable, Mapping
from types import SimpleNamespace

PUBLISHING_PROBE = contextvars.ContextVar("reconcile_publishing_probe", default=False)

_COMPLETED, _PUBLISHED = "salt.jobs.completed", "salt.jobs.published"
_COUNTS_NOTHING = SimpleNamespace(add=lambda *_args, **_kwargs: None)
# Salt's own counter of returns, which it asks for just before it stores each one.
_returns: SimpleNamespace = _COUNTS_NOTHING


def counter(original: Callable[..., SimpleNamespace], name: str, **about: str) -> SimpleNamespace:
    global _returns
    real = original(name, **about)
    if name == _COMPLETED:
        _returns = real
    return _COUNTS_NOTHING if name == _COMPLETED or (name == _PUBLISHED and PUBLISHING_PROBE.get()) else real


def count_return(load: Mapping[str, object]) -> None:
    """Count a judged return, with the attributes that Salt gives it."""
    _returns.add(1, attributes={"fun": load.get("fun", ""), "success": str(bool(load.get("success", True))).lower()})
