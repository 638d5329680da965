"""Tells whether a runner was started on the master itself, or by someone who came in over the network."""

import multiprocessing
from collections.abc import Mapping
from typing import Any, Literal

# Whoever runs one of these on the master can read its keys anyway.
_LOCAL_COMMANDS = ("salt-run", "salt-call", "salt-minion", "salt-ssh")

_callers: Literal["local", "remote"] | None = None


def mark_process(callers: Literal["local", "remote"]) -> None:
    """Say whom this process and its forks serve. salt-api, eauth and `peer_run` all come through a worker."""
    global _callers
    _callers = callers


def is_local(opts: Mapping[str, Any]) -> bool:
    """False unless the caller is known to be local."""
    if _callers is not None:
        return _callers == "local"
    # The engine has not started here. A script runs a runner in its first process, which a master never does.
    return opts.get("__cli") in _LOCAL_COMMANDS or multiprocessing.parent_process() is None
