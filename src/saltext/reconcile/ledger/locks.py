"""Locks on files, which nobody waits long for."""

import contextlib
import fcntl
import time
from collections.abc import Iterator


@contextlib.contextmanager
def locked(descriptor: int, kind: int, wait: float) -> Iterator[None]:
    """Hold a `flock`. Raises TimeoutError if another holds it for `wait` seconds."""
    deadline = time.monotonic() + wait
    while True:
        try:
            fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
            break
        except BlockingIOError:
            if time.monotonic() > deadline:
                raise TimeoutError("it is locked") from None
            time.sleep(0.002)
    try:
        yield
    finally:
        # Closing is not enough: a child that was forked meanwhile would keep the lock.
        fcntl.flock(descriptor, fcntl.LOCK_UN)
