"""What one worker saw of a job, kept in small files for the worker that gets its return.

A caller can supply any jid, so only the master's own clock says when a job began.
"""

import contextlib
import os
import time

from saltext.reconcile import files
from saltext.reconcile.master.config import MasterConfig

_PUBLISHED, _REQUESTED = "published", "requested"
_KEEP_SECONDS = 86_400
_MAX_BYTES = 1 << 16


def note_published(config: MasterConfig, jid: str) -> None:
    with contextlib.suppress(OSError):  # The job is then dated as one that a minion started.
        descriptor = files.create(config.folder / _PUBLISHED / files.name_for(jid), os.O_WRONLY | os.O_APPEND)
        with open(descriptor, "wb", buffering=0) as note:
            note.write(b"%.6f\n" % time.time())


def published(config: MasterConfig, jid: str) -> float | None:
    """When a job was first published. The batches of a batch run may share one jid."""
    try:
        descriptor = os.open(f"{config.folder}/{_PUBLISHED}/{files.name_for(jid)}", os.O_RDONLY)
        try:
            times = os.read(descriptor, _MAX_BYTES).split(b"\n")[:-1]
        finally:
            os.close(descriptor)
        return float(times[0])
    except (OSError, ValueError, IndexError):
        return None


def note_requested(config: MasterConfig, minion: str, sls: str, saltenv: str) -> None:
    """Note that the minion has asked for an SLS of which Salt may drop states."""
    with contextlib.suppress(OSError):
        name = files.name_for(f"{saltenv}:{sls}")
        files.replace(
            config.folder / _REQUESTED / files.name_for(minion) / name, f"{time.time()}\n{sls}\n{saltenv}".encode()
        )


def requested_since(config: MasterConfig, minion: str, moment: float) -> list[tuple[str, str]]:
    found = []
    if os.access(folder := f"{config.folder}/{_REQUESTED}/{files.name_for(minion)}", os.F_OK):
        for name in os.listdir(folder):
            with contextlib.suppress(OSError, ValueError), open(f"{folder}/{name}", encoding="utf-8") as note:
                at, sls, saltenv = note.read().split("\n")
                found += [(sls, saltenv)] if float(at) >= moment else []
    return sorted(found)


def prune(config: MasterConfig) -> None:
    before = time.time() - _KEEP_SECONDS
    for path in (*config.folder.glob(f"{_PUBLISHED}/*"), *config.folder.glob(f"{_REQUESTED}/*/*")):
        with contextlib.suppress(OSError):
            if path.stat().st_mtime < before:
                path.unlink()
