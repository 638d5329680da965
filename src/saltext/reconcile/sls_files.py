"""Looks in the text of an SLS for options that leave no trace in a return."""

import contextlib
import functools
import glob
import os
from collections.abc import Iterator, Mapping
from typing import Any

from saltext.reconcile.judge.context import turns_on

_MAX_BYTES = 4 << 20


def mentions(opts: Mapping[str, Any], sls: str, option: str) -> bool | None:
    """Whether the SLS may turn `option` on, in any environment. None if its text is not on this host's disk."""
    found = None
    for path in _paths(opts, sls):
        with contextlib.suppress(OSError):
            stat = os.stat(path)
            found = found or (stat.st_size > _MAX_BYTES or _says(path, stat.st_mtime_ns, stat.st_size, option))
    return found


def sources(opts: Mapping[str, Any], sls: str) -> tuple[str, ...]:
    """The text of the SLS in each environment that has it on this host's disk."""
    texts = []
    for path in _paths(opts, sls):
        with contextlib.suppress(OSError), open(path, encoding="utf-8", errors="replace") as file:
            texts.append(file.read(_MAX_BYTES))
    return tuple(texts)


def _paths(opts: Mapping[str, Any], sls: str) -> Iterator[str]:
    parts = sls.split(".")
    if all(parts) and "\0" not in sls and not sls.startswith("/"):
        base = "/".join(parts)
        for root in _roots(opts):
            yield from (f"{root}/{base}.sls", f"{root}/{base}/init.sls")


def _roots(opts: Mapping[str, Any]) -> list[str]:
    roots = [root for env in (opts.get("file_roots") or {}).values() for root in env]
    # Other backends keep a copy of each file that they have served, and so does a minion.
    caches = [f"{backend}/refs/*" for backend in ("gitfs", "hgfs", "svnfs")] + ["s3cache/*/*"]
    if opts.get("__role") != "master":
        caches = ["files/*"]
    elif set(opts.get("fileserver_backend") or ()) <= {"roots"}:
        caches = []
    patterns = [root.replace("__env__", "*") for root in roots]
    patterns += [f"{glob.escape(opts['cachedir'])}/{cache}" for cache in caches]
    return [root for pattern in patterns for root in (glob.glob(pattern) if "*" in pattern else [pattern])]


@functools.lru_cache(maxsize=1024)
def _says(path: str, _mtime: int, _size: int, option: str) -> bool:
    with open(path, encoding="utf-8", errors="replace") as file:
        return turns_on(file.read(), option)
