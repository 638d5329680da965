"""Adds the minion side to what the master's file server gives, in every saltenv and beside any backend."""

import functools
import hashlib
from collections.abc import Mapping
from typing import Any

from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.minion import bundle, holders

FILE_REQUESTS = ("_file_hash", "_file_hash_and_stat", "_file_find", "_serve_file")
_MODE = 0o100644
# The master's first process reads them, so all its workers serve one release even if the package is replaced.
_FILES = {(path, on): bundle.content(path, speed_ups=on) for path in bundle.PATHS for on in (False, True)}


def is_for_our_file(config: MasterConfig, load: Mapping[str, object]) -> bool:
    return isinstance(load.get("path"), str) and load["path"] in bundle.PATHS and _is_served(config, load)


def answer_for_file(config: MasterConfig, func: str, load: Mapping[str, Any]) -> object:
    """What a backend would answer to one of `FILE_REQUESTS`."""
    import salt.utils.gzip_util

    path, hash_type = load["path"], config.opts["hash_type"]
    content = _FILES[path, config.enforcing and config.options.speed_ups]
    stat = [_MODE, 0, 0, 1, 0, 0, len(content), 0, 0, 0]
    if func == "_file_find":
        return {"path": path, "rel": path, "stat": stat}
    if func != "_serve_file":
        digest = {"hash_type": hash_type, "hsum": _digest(content, hash_type)}
        return digest if func == "_file_hash" else (digest, stat)
    data = content[int(load["loc"]) :][: config.opts["file_buffer_size"]]
    if data and load.get("gzip"):
        return {"dest": path, "data": salt.utils.gzip_util.compress(data, load["gzip"]), "gzip": load["gzip"]}
    return {"dest": path, "data": data}


def add_to_list(config: MasterConfig, load: Mapping[str, object], listed: list[str]) -> None:
    """A saltenv that has no files may not exist, and stays empty. A minion without a top file syncs from `base`."""
    prefix = str(load.get("prefix") or "").strip("/")
    if (listed or prefix or load.get("saltenv") == "base") and _is_served(config, load):
        listed += [path for path in bundle.PATHS if path.startswith(prefix)]
        listed.sort()


def _is_served(config: MasterConfig, load: Mapping[str, object]) -> bool:
    """An early release of Salt asks for files without giving its id. The code stays idle outside the target."""
    minion = load.get("id")
    return holders.is_targeted(config, minion) if isinstance(minion, str) else config.options.minion_side is not None


@functools.cache
def _digest(content: bytes, hash_type: str) -> str:
    return hashlib.new(hash_type, content).hexdigest()
