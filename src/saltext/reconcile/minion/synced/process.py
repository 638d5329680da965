"""What a process knows of the minion side, and keeps when a sync replaces this code with another release's.

Two releases meet only here, so each attribute keeps its name and its meaning.
"""

from __future__ import annotations

import sys
import threading
import types
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

# The synced code gives this grain, from which the master learns who has it.
GRAIN = "saltext_reconcile"
# salt-ssh puts this option in a host's config. It names the master's release of this code.
SSH_OPTION = "reconcile_ssh"

_first: Any = types.ModuleType("saltext_reconcile_process")
# The `Copy` that serves new jobs, and its wrappers, by the name of Salt's function.
_first.copy, _first.hooks = None, {}
# Salt's functions that call a wrapper already.
_first.wrapped = set()
# `started` describes the thread's job. Once that needs a `job`, `hooks` has the wrappers that it keeps to its end.
# This is no context variable, since Salt runs each loader function in a copy of the context.
_first.thread = threading.local()
# Whether the record of started jobs has had no break. None until that has been checked.
_first.record_intact = None
# Whether the master that served the code has its speed-ups on.
_first.speed_ups = False
shared: Any = sys.modules.setdefault(_first.__name__, _first)


class Copy(NamedTuple):
    """Where this code came from."""

    # A digest of these files. The master answers only the code that it would send itself.
    release: str
    # The file that Salt synced, or None for the installed package.
    path: str | None
    # Only the package can judge without a master. This makes its judge from the minion's options and pillar.
    local_judge: Callable[[Mapping[str, Any], Mapping[str, Any]], Callable[[dict[str, Any]], Any]] | None = None


def is_masterless(opts: Mapping[str, object]) -> bool:
    own_files = opts.get("file_client") == "local" and not opts.get("use_master_when_local")
    return bool(opts.get("local") or own_files or opts.get("master_type") == "disable")
