"""Tells whether a runner was started on the master itself, or by someone who came in over the network."""

import contextlib
import contextvars
import multiprocessing
from collections.abc import Iterator, Mapping
from typing import Literal

# Whoever runs one of these on the master can read its keys anyway.
_LOCAL_COMMANDS = ("salt-run", "salt-call", "salt-minion", "salt-ssh")

_callers: Literal["local", "remote"] | None = None
_USER: contextvars.ContextVar[str | None] = contextvars.ContextVar("reconcile_remote_user", default=None)
# In this keyword of a publication, the master's own account names the user for whom it publishes.
STARTED_BY = "reconcile_started_by"


def mark_process(callers: Literal["local", "remote"]) -> None:
    """Say whom this process and its forks serve. salt-api, eauth and `peer_run` all come through a worker."""
    global _callers
    _callers = callers


def is_local(opts: Mapping[str, object]) -> bool:
    """False unless the caller is known to be local."""
    if _callers is not None:
        return _callers == "local"
    # The engine has not started here. A script runs a runner in its first process, which a master never does.
    return opts.get("__cli") in _LOCAL_COMMANDS or multiprocessing.parent_process() is None


@contextlib.contextmanager
def serving(user: str) -> Iterator[None]:
    """Run a runner for someone who came in over the network."""
    token = _USER.set(user)
    try:
        yield
    finally:
        _USER.reset(token)


def remote_user() -> str | None:
    return _USER.get()


def pop_started_by(opts: Mapping[str, object], publisher: object, keywords: dict[str, object]) -> str | None:
    """Give the user that a publication names, if it was made with the master's own rights."""
    user = keywords.pop(STARTED_BY, None)
    own = publisher in (opts.get("user"), "root") or str(publisher).startswith("sudo_")
    return user if own and isinstance(user, str) and not keywords.keys() & {"token", "eauth"} else None
