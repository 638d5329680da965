"""Publishes jobs and answers them as their minions, trying again as a minion does when the master is silent."""

import contextlib
import functools
import logging
import os
import sys
import time
from typing import Any

import salt.channel.client
import salt.client
import salt.config
import salt.exceptions
from serving import serve
from shortcuts import trust_private_keys

# Each takes several file descriptors. A minion whose channel was closed need not sign in again.
_MAX_CHANNELS = 100
_channels: dict[str, Any] = {}


@functools.cache
def _local() -> Any:
    return salt.client.LocalClient(os.path.join(os.environ["SALT_CONFIG_DIR"], "master"))


@functools.cache
def _minion_opts() -> Any:
    opts = salt.config.minion_config(sys.argv[1])
    return {**opts, "master_ip": "127.0.0.1", "master_uri": f"tcp://127.0.0.1:{opts['master_port']}"}


def publish(jid: str, fun: str, args: list[Any], names: list[str], timeout: float) -> bool:
    """Whether the master took the job."""
    with contextlib.suppress(salt.exceptions.SaltException, OSError):
        if _local().pub(names, fun, args, tgt_type="list", jid=jid, timeout=timeout).get("minions"):
            return True
    _local.cache_clear()  # A master that starts has a new key for its clients.
    return False


def send(load: dict[str, Any], timeout: float) -> float | None:
    """The seconds that the master took to acknowledge the load, or None if it did not."""
    name = load["id"]
    try:
        if name not in _channels:
            if len(_channels) >= _MAX_CHANNELS:
                _channels.pop(next(iter(_channels))).close()
            _channels[name] = salt.channel.client.ReqChannel.factory({**_minion_opts(), "id": name})
        started = time.perf_counter()
        _channels[name].send(load, timeout=timeout, tries=1)
    except salt.exceptions.SaltException:
        if name in _channels:
            _channels.pop(name).close()
        return None
    return time.perf_counter() - started


def flood(loads: list[dict[str, Any]]) -> int:
    """Send loads as fast as the master takes them. Gives how many it acknowledged."""
    return sum(send(load, 60) is not None for load in loads)


if __name__ == "__main__":
    logging.disable(logging.INFO)  # Until logging is set up, Salt formats every load for a trace.
    trust_private_keys()  # Each minion has a channel of its own, which loads the key anew.
    serve(globals())
