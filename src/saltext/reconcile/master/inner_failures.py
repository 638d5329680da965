"""Failures that a minion's relay cannot show in its return, but that this master saw.

`saltutil.runner` and `publish.*` keep only the value of what they ran, and `mine.send` not even that. The process that
sees the inner failure writes a small file, and the worker that takes the relay's return reads it. The file counts only
for the same value, and only for a minute. There is one for each runner, and one for each peer and each mine function
of a minion.
"""

import contextlib
import functools
import re
import time
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from saltext.reconcile import files
from saltext.reconcile.contracts import Relayed, contract_for
from saltext.reconcile.judge.relays import fingerprint
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.model.returns import MASTER_SIDE, Return
from saltext.reconcile.packing import pack, unpack

if TYPE_CHECKING:
    from saltext.reconcile.master.job_cache import JobCache

_SECONDS = 60


def note_runner(config: MasterConfig, fun: str, value: object, failure: str | None) -> None:
    """Save why a runner or a wheel call failed. With no `failure`, forget the one before."""
    _note(_folder(config, None), fun, value, failure)


def note_peers(config: MasterConfig, caller: str, jid: str, returns: Mapping[str, Any]) -> None:
    """Save which of the returns that `caller` collects through `publish` have failed. Salt gives it no retcodes."""
    for target, cached in _job_cache(config).returns(jid, returns).items():
        code = Return.from_load(cached).code
        _note(_folder(config, caller), target, returns[target].get("ret"), f"Its retcode was {code}." if code else None)


def note_mine(config: MasterConfig, minion: str, data: Mapping[str, object]) -> None:
    """Save which of the values that a minion sends to the mine are errors. `mine.send` then returns True."""
    for fun, item in data.items():
        contract = contract_for(fun) if isinstance(fun, str) else None
        if contract and contract.can_fail:
            value = item.get("__data__") if isinstance(item, dict) and "__saltmine_acl__" in item else item
            failure = contract.failure(value, assumed=True) if contract.fails_whatever_the_arguments(value) else None
            _note(_folder(config, minion), fun, True, failure.reason if failure else None)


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
    source = inner.minion or inner.fun
    folder = _folder(config, None if inner.minion is None and inner.fun.startswith(MASTER_SIDE) else relay.minion)
    noted = _read(folder / files.name_for(source))
    return noted.get(fingerprint(source, inner.value)) if noted else None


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


def _folder(config: MasterConfig, minion: str | None) -> Path:
    return config.folder / "relayed" / ("runners" if minion is None else files.name_for(minion))


def _note(folder: Path, source: str, value: object, failure: str | None) -> None:
    path = folder / files.name_for(source)
    if failure is None:
        path.unlink(missing_ok=True)
    else:
        files.replace(path, pack((time.time(), fingerprint(source, value), failure)))


def _read(path: Path) -> dict[str, str]:
    with contextlib.suppress(OSError, ValueError):
        at, key, failure = unpack(path.read_bytes())
        if abs(time.time() - at) < _SECONDS:
            return {key: failure}
    return {}
