"""The record of the jobs that this minion has received. A job that it lacks never started here.

That is proof only for a time in which the record had no break. So the record has a random id, which is replaced after
any break, and the master knows when it first saw each id. The minion's clock plays no part.

A daemon that runs jobs without this code is a break too. Salt writes a file under `proc` for each job, so such a daemon
changes the time of that folder. Jobs that have this code note that time, and a new process compares the two.
"""

from __future__ import annotations

import contextlib
import logging
import os
import re
import uuid
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from .process import shared

log = logging.getLogger(__name__)

# The record is in two files of up to this size. Each starts with its id, and holds about 11,000 jids.
_MAX_BYTES = 256 << 10
_NEWER, _OLDER, _PROC_TIME = "started", "started.old", "proc-time"

_WHOLE = re.compile(r"[0-9a-f]{32}\n(?:['\"][ -~]*['\"]\n)*")


def _folder(opts: Mapping[str, Any]) -> Path:
    return Path(opts["cachedir"], "reconcile")


def _proc_time(opts: Mapping[str, Any]) -> str:
    return str(Path(opts["cachedir"], "proc").stat().st_mtime_ns).rjust(24)


def check_for_a_break(opts: Mapping[str, object]) -> None:
    """Call this when the code is first loaded in a process."""
    if shared.record_intact is None:
        shared.record_intact = False
        with contextlib.suppress(OSError, ValueError):
            shared.record_intact = (_folder(opts) / _PROC_TIME).read_text() == _proc_time(opts)


def check_for_job(opts: Mapping[str, object], jid: object) -> None:
    """Call this as a published job starts. If the record lacks it, the daemon is not keeping the record."""
    if shared.record_intact and not any(_line(jid) in text for text in _texts(opts)):
        discard(opts)


def write_to_disk(opts: Mapping[str, object]) -> None:
    """Call this before a job starts. A busy disk may take many seconds, so the job waits for it, and not the daemon."""
    try:
        for name in (_NEWER, _OLDER):
            with contextlib.suppress(FileNotFoundError), (_folder(opts) / name).open("r+b") as file:
                os.fsync(file.fileno())
    except OSError:
        with contextlib.suppress(OSError):
            discard(opts)


def note_proc_time(opts: Mapping[str, object]) -> None:
    """Call this after Salt has written or removed a job's file under `proc`."""
    if shared.record_intact:
        with contextlib.suppress(OSError):
            descriptor = os.open(_folder(opts) / _PROC_TIME, os.O_WRONLY | os.O_CREAT, 0o600)
            with open(descriptor, "w") as file:
                file.write(_proc_time(opts))


def keep(opts: Mapping[str, object], jid: object = None) -> None:
    """Add a job to the record, or just start the record. Only the daemon calls this."""
    newer, older = _folder(opts) / _NEWER, _folder(opts) / _OLDER
    intact, shared.record_intact = shared.record_intact, False
    try:
        if not intact or not newer.exists():
            discard(opts)
            newer.parent.mkdir(0o700, exist_ok=True)
        elif newer.stat().st_size > _MAX_BYTES:
            newer.replace(older)
        with newer.open("a", encoding="ascii") as file:
            file.write(("" if file.tell() else f"{uuid.uuid4().hex}\n") + ("" if jid is None else _line(jid)))
    except OSError as error:
        log.warning("reconcile: the record of started jobs cannot be written, and will start anew: %s", error)
        with contextlib.suppress(OSError):
            discard(opts)
        return
    shared.record_intact = True
    note_proc_time(opts)


def discard(opts: Mapping[str, object]) -> None:
    shared.record_intact = False
    for name in (_OLDER, _NEWER, _PROC_TIME):
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            (_folder(opts) / name).unlink()


def current_id(opts: Mapping[str, object]) -> str | None:
    with contextlib.suppress(OSError, ValueError), (_folder(opts) / _NEWER).open(encoding="ascii") as file:
        return file.readline(40).strip() or None
    return None


def lacking(opts: Mapping[str, object], jids: Iterable[str], own_jid: object) -> tuple[list[str], list[str]]:
    """The record's ids, and those of `jids` that it lacks. It must have the job that asks, or it proves nothing."""
    texts = list(_texts(opts))
    whole = all(_WHOLE.fullmatch(text) for text in texts)
    lines = {line for text in texts for line in text.splitlines(keepends=True)}
    if not (shared.record_intact and whole and _line(own_jid) in lines):
        return [], []
    return [text.partition("\n")[0] for text in texts], [jid for jid in jids if _line(jid) not in lines]


def _texts(opts: Mapping[str, object]) -> Iterator[str]:
    for name in (_NEWER, _OLDER):
        with contextlib.suppress(FileNotFoundError):
            yield (_folder(opts) / name).read_text(encoding="ascii", errors="replace")


def _line(jid: object) -> str:
    return f"{str(jid)!a}\n"
