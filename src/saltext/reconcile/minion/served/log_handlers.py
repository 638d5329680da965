"""Loads the minion side of saltext-reconcile where Salt does not load the grains. It handles no logs.

That is under `grains_cache`, and in each job on Windows and macOS. Salt loads the log handlers in every process.
"""

from __future__ import annotations

import os
import runpy
import sys
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    __opts__: dict[str, Any]


def __virtual__() -> bool:
    path = os.path.join(__opts__["extension_modules"], "grains", "saltext_reconcile.py")
    copy = getattr(sys.modules.get("saltext_reconcile_process"), "copy", None)
    if not (copy and copy.path) and os.path.exists(path):
        runpy.run_path(path, {"__opts__": __opts__})["minion_side"]()
    return False
