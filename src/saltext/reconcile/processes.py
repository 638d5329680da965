"""Tells whether a process is still there."""

import contextlib


def is_alive(pid: int | None) -> bool:
    import psutil

    with contextlib.suppress(psutil.Error):
        return pid is not None and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False
