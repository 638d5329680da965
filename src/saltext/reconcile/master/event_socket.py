"""Writes events to the master's bus without a thread for each.

Salt starts a thread and runs an event loop or two for every event that it fires, which costs more than judging a
return. Here Salt still stamps, trims, packs and frames the event, and only the write to the socket is ours.
"""

import functools
import inspect
import os
import socket
import threading
from typing import Any

import salt.transport.frame
import salt.utils.event
import salt.version

# This is all that Salt's own sender does with an event, in 3006 to 3008.
_FRAMES, _WRITES = "pack = salt.transport.frame.frame_msg_ipc(msg, raw_body=True)", "self.stream.write("


@functools.cache
def _sends_as_we_do() -> bool:
    """A bus that expected another framing would drop our events without a word."""
    try:
        if salt.version.__saltstack_version__.major < 3007:
            from salt.transport.ipc import IPCMessageClient as Sender
        else:
            from salt.transport.tcp import _TCPPubServerPublisher as Sender
        source = inspect.getsource(Sender.send)
    except (ImportError, AttributeError, OSError):
        return False
    writes_only_the_frame = source.count(_WRITES) == source.count(f"{_WRITES}pack)") > 0
    return _FRAMES in source and source.count("pack =") == 1 and writes_only_the_frame


class _Pusher:
    """Stands for an event object's `pusher`. Whatever it cannot write is left to Salt's own."""

    def __init__(self, path: str, salts: Any) -> None:
        self._path, self._salts = path, salts
        self._pid, self._lock = os.getpid(), threading.Lock()
        self._socket: socket.socket | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._salts, name)

    def publish(self, message: bytes, *args: Any, **kwargs: Any) -> None:
        if not self._write(message, *args, **kwargs):
            self._salts.publish(message, *args, **kwargs)

    def send(self, message: bytes, *args: Any, **kwargs: Any) -> None:
        """This is 3006's name for it."""
        if not self._write(message, *args, **kwargs):
            self._salts.send(message, *args, **kwargs)

    def _write(self, message: bytes, *unknown: object, timeout: float | None = None, **unknown_too: object) -> bool:
        # A forked child's bytes could land in the middle of its parent's event.
        if unknown or unknown_too or os.getpid() != self._pid:
            return False
        frame = salt.transport.frame.frame_msg_ipc(message, raw_body=True)
        with self._lock:
            for _ in range(2):  # The first try finds out that the bus has restarted.
                try:
                    self._write_frame(frame, timeout)
                    return True
                except TimeoutError:
                    break
                except OSError:
                    continue
        return False

    def _write_frame(self, frame: bytes, timeout: float | None) -> None:
        try:
            if self._socket is None:
                self._socket = socket.socket(socket.AF_UNIX)
                self._socket.settimeout(timeout)
                self._socket.connect(self._path)
            elif self._socket.gettimeout() != timeout:
                self._socket.settimeout(timeout)
            self._socket.sendall(frame)
        except BaseException:
            self._disconnect()  # The bus then discards the part that it has.
            raise

    def _disconnect(self) -> None:
        if self._socket is not None:
            self._socket.close()
        self._socket = None

    def close(self) -> None:
        self._disconnect()
        self._salts.close()


def write_directly(event: Any) -> None:
    """Have one of Salt's event objects write this way from now on, if it waits for its writes to a master's socket."""
    if not isinstance(event, salt.utils.event.MasterEvent) or isinstance(event.pusher, _Pusher):
        return
    # Until Salt has connected, it decides what happens to an event that no bus takes.
    suits = event.cpush and event._run_io_loop_sync and event.opts["ipc_mode"] != "tcp"
    if suits and _sends_as_we_do():
        event.pusher = _Pusher(os.path.join(event.opts["sock_dir"], "master_event_pull.ipc"), event.pusher)
