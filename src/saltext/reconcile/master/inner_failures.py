"""Failures that a minion's relay cannot show in its return, but that this master saw.

`saltutil.runner` and `publish.*` keep only the value of what they ran. The process that sees the inner failure writes
a small file, and the worker that takes the relay's return reads it. The file counts only for the same value, and only
for a minute. There is one for each runner, and one for each pair of peers.
"""

import contextlib
import functools
import hashlib
import re
import time
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from saltext.reconcile import files
from saltext.reconcile.contracts import Relayed
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.model.returns import Return
from saltext.reconcile.packing import pack, unpack

if TYPE_CHECKING:
    from saltext.reconcile.master.job_cache import JobCache

_SECONDS = 60


def note_runner(config: MasterConfig, fun: str, value: object, failure: str | None) -> None:
    """Save why a runner or a wheel call failed. With no `failure`, forget the one before."""
    _note(_path(config, fun), value, failure)


def note_peers(config: MasterConfig, caller: str, jid: str, returns: Mapping[str, Any]) -> None:
    """Save which of the returns that `caller` collects through `publish` have failed. Salt gives it no retcodes."""
    for target, cached in _job_cache(config).returns(jid, returns).items():
        code = Return.from_load(cached).code
        _note(_path(config, caller, target), returns[target].get("ret"), f"Its retcode was {code}." if code else None)


@functools.cache
def _job_cache(config: MasterConfig) -> "JobCache":
    from saltext.reconcile.master.job_cache import JobCache

    return JobCache(config)


def find(config: MasterConfig, relay: Return, inner: Relayed) -> str | None:
    """Why the inner call failed, if this master knows that it did."""
    if relay.daemonless:
        return None
    if relay.fun == "publish.runner" and inner.value == {} and _refuses(config.opts, relay.minion, inner.fun):
        return "The master refused it, since `peer_run` does not allow it for this minion."
    path = _path(config, inner.fun) if inner.minion is None else _path(config, relay.minion, inner.minion)
    with contextlib.suppress(OSError, ValueError):
        at, digest, failure = unpack(path.read_bytes())
        if abs(time.time() - at) < _SECONDS and digest == _digest(inner.value):
            return str(failure)
    return None


def _refuses(opts: Mapping[str, object], minion: str, fun: str) -> bool:
    """Salt answers a refused call with {}, which a runner can return too. This is the test that Salt makes."""
    if opts.get("order_masters"):
        return False  # The minion may have asked a master below this one.
    allowed = opts.get("peer_run")
    return not isinstance(allowed, dict) or not any(
        re.match(pattern, fun.removeprefix("runner."))
        for minions, patterns in allowed.items()
        if isinstance(patterns, list) and re.match(minions, minion)
        for pattern in patterns
    )


def _path(config: MasterConfig, *names: str) -> Path:
    return config.folder / "relayed" / files.name_for(repr(names))


def _note(path: Path, value: object, failure: str | None) -> None:
    if failure is None:
        path.unlink(missing_ok=True)
    else:
        files.replace(path, pack((time.time(), _digest(value), failure)))


def _digest(value: object) -> bytes:
    return hashlib.sha256(pack(value)).digest()
