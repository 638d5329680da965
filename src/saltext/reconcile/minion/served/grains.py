"""The minion side of saltext-reconcile. The master serves this file because its engine has the option `minion_side`.

Salt loads it with the grains. `_SOURCES` has the modules of saltext.reconcile.minion.synced, which do all the work.
"""

from __future__ import annotations

import contextlib
import hashlib
import sys
import types
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    __opts__: dict[str, Any]

_RELEASE = ""
_SPEED_UPS = False
_SOURCES: dict[str, str] = {}


def _load(module: str) -> Any:
    """Each release is a package of its own, so a job that is under way keeps the code that it began with."""
    name = f"saltext_reconcile_{_RELEASE}"
    if f"{name}.{module}" not in sys.modules:
        if hashlib.sha256("".join(_SOURCES.values()).encode()).hexdigest()[:16] != _RELEASE:
            raise ValueError(f"{__file__} is damaged. saltutil.sync_all replaces it.")
        sys.modules[name] = types.ModuleType(name)
        for part, source in _SOURCES.items():
            loaded = types.ModuleType(f"{name}.{part}")
            loaded.__package__ = name
            exec(compile(source, f"{__file__}:{part}", "exec"), vars(loaded))
            sys.modules[loaded.__name__] = loaded
    return sys.modules[f"{name}.{module}"]


def __virtual__() -> bool:
    """Salt calls this before it runs any grain function, so the minion side sees each one that raises."""
    with contextlib.suppress(Exception):  # `minion_side` raises it again, and Salt logs that.
        minion_side()
    return True


def minion_side() -> dict[str, Any]:
    """Turn the minion side on in this process."""
    process = _load("process")
    process.shared.speed_ups = _SPEED_UPS
    if __opts__.get(process.SSH_OPTION) == f"release {_RELEASE}":
        _load("patches").install(process.Copy(_RELEASE, __file__))
    grains: dict[str, Any] = _load("patches").start(_RELEASE, __file__, __opts__)
    return grains
