"""Salt's clients, kept open. Reads pickled calls of the functions below, and writes (error, value) for each."""

import functools
import sys
import time
from typing import Any

import salt.channel.client
import salt.client
import salt.config
import salt.exceptions
import salt.utils.event
from serving import serve

_OPEN_CHANNELS = 50
_channels: dict[str, Any] = {}


@functools.cache
def _local() -> Any:
    return salt.client.LocalClient(sys.argv[1])


@functools.cache
def _minion_opts() -> Any:
    opts = salt.config.minion_config(sys.argv[1])
    return {**opts, "master_ip": "127.0.0.1", "master_uri": f"tcp://127.0.0.1:{opts['master_port']}"}


def serving() -> bool:
    """Whether a worker of the master answers."""
    opts = salt.config.client_config(sys.argv[1])
    uri = f"tcp://127.0.0.1:{opts['ret_port']}"
    with salt.channel.client.ReqChannel.factory(opts, crypt="clear", master_uri=uri) as channel:
        try:
            return bool(channel.send({"cmd": "ping"}, timeout=5, tries=1))
        except salt.exceptions.SaltReqTimeoutError:
            return False


def publish(*args: Any, **options: Any) -> Any:
    return _local().run_job(*args, **{"timeout": 60, **options})


def fire(tag: str, data: dict[str, Any]) -> None:
    opts = _local().opts
    with salt.utils.event.get_master_event(opts, opts["sock_dir"], listen=False) as bus:
        bus.fire_event(data, tag)


def send(loads: list[dict[str, Any]]) -> list[float]:
    """Send each load as the minion that it names. Gives the seconds that the master took to acknowledge each."""
    seconds = []
    for load in loads:
        name = load["id"]
        if name not in _channels:
            if len(_channels) >= _OPEN_CHANNELS:
                _channels.pop(next(iter(_channels))).close()
            _channels[name] = salt.channel.client.ReqChannel.factory({**_minion_opts(), "id": name})
        started = time.perf_counter()
        _channels[name].send(load, timeout=90, tries=1)
        seconds.append(time.perf_counter() - started)
    return seconds


if __name__ == "__main__":
    serve(globals())
