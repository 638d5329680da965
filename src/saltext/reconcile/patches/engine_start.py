"""Lets the engine start though its config is not a mapping of names, which Salt would fail to pass as keywords."""

from collections.abc import Callable, Mapping
from typing import Any

from saltext.reconcile.options import engine_config
from saltext.reconcile.patches.wrapping import wrap


def install(opts: Mapping[str, Any]) -> None:
    config = engine_config(opts)
    if not isinstance(config, Mapping) or not all(isinstance(key, str) for key in config):
        wrap("salt.engines:Engine.run", "self", _run)


def _run(original: Callable[..., Any], self: Any) -> Any:
    if self.fun == "reconcile.start":
        self.config = None
    return original(self)
