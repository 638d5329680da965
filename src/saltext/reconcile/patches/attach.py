"""Decides which seams a process gets. It wraps only what the process has imported, to keep start-up short."""

import importlib
import sys
from collections.abc import Mapping
from typing import Any

from saltext.reconcile.options import engine_config, read_options

# Each seam, and the module of Salt's whose presence calls for it.
_ON_A_MASTER = {"states": "salt.state", "runners": "salt.client.mixins", "ssh": "salt.client.ssh"}
_COMMANDS = {"salt_command": "salt.cli.salt", "salt_cp": "salt.cli.cp", "salt_run": "salt.cli.run"}
_ON_A_MINION = {"states": "salt.state", "minion": "salt.minion"}
_IN_THE_MASTER_DAEMON = ("returns", "publications", "requests", "states", "runners", "ssh")

_attached: set[str] = set()


def minion_side(opts: Mapping[str, Any]) -> bool:
    return opts.get("__role") != "master" and "reconcile" in str(opts.get("module_executors"))


def attach(opts: Mapping[str, Any]) -> None:
    config = engine_config(opts)
    if config is not None:
        _defuse(opts)
        wanted = {**_ON_A_MASTER, **(_COMMANDS if read_options(config).cli else {})}
    else:
        wanted = _ON_A_MINION if minion_side(opts) else {}
    for seam, module in wanted.items():
        if module in sys.modules:
            _install(seam, opts)


def _defuse(opts: Mapping[str, Any]) -> None:
    """Salt searches an engine's config for a key, and a flag or a number there would stop the master."""
    engines = opts["engines"]
    for engine in engines if isinstance(engines, list) else [engines]:
        if isinstance(engine, dict) and isinstance(engine.get("reconcile"), (int, float)):
            engine["reconcile"] = str(engine["reconcile"])


def attach_to_master(opts: Mapping[str, Any]) -> None:
    """In the master's first process, so that its workers, its reactor and its scheduler inherit the seams."""
    for seam in _IN_THE_MASTER_DAEMON:
        _install(seam, opts)
    importlib.import_module("saltext.reconcile.patches.runners").install_in_scheduler()


def attach_to_minion(opts: Mapping[str, Any]) -> None:
    for seam in _ON_A_MINION:
        _install(seam, opts)


def _install(seam: str, opts: Mapping[str, Any]) -> None:
    if seam not in _attached:
        _attached.add(seam)
        importlib.import_module(f"saltext.reconcile.patches.{seam}").install(opts)
