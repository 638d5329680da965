"""Writes events to the master's bus without a thread for each.

Salt starts a thread and runs an event loop or two for every event that it fires, which costs more than judging a
return. Here Salt still stamps, trims, packs and frames the event, and only the write to the socket is ours.
"""

import os
import socket
import threading
from collections.abc import Callable

import salt.transport.frame
import salt.utils.event
from salt.utils.asynchronous import SyncWrapper


def connect_pull(
    original: Callable[..., bool], event: salt.utils.event.SaltEvent, *args: object, **kwargs: object
) -> bool:
    """Salt connects first, and so decides what happens to an event that no bus takes."""
    connected = original(event, *args, **kwargs)
    waits_for_master = isinstance(event, salt.utils.event.MasterEvent) and event._run_io_loop_sync
    if connected and waits_for_master and event.opts["ipc_mode"] != "tcp" and not isinstance(event.pusher, _Pusher):
        event.pusher = _Pusher(os.path.join(event.opts["sock_dir"], "master_event_pull.ipc"), event.pusher)
    return connected


class _Pusher:
    """Stands for an event object's `pusher`. Whatever it cannot write is left to Salt's own."""

    def __init__(self, path: str, salts: SyncWrapper) -> None:
        self._path, self._salts = path, salts
        self._pid, self._lock = os.getpid(), threading.Lock()
        self._socket: socket.socket | None = None

    def __getattr__(self, name: str) -> object:
        return getattr(self._salts, name)

    def publish(self, message: bytes, **options: float | None) -> None:
        if not self._write(message, options.get("timeout")):
            self._salts.publish(message, **options)

    def send(self, message: bytes) -> None:
        """This is 3006's name for it."""
        if not self._write(message, None):
            self._salts.send(message)

    def _write(self, message: bytes, timeout: float | None) -> bool:
        if os.getpid() != self._pid:  # A forked child's bytes could land in the middle of its parent's event.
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
