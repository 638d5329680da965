"""Keeps our probes out of the job cache, and spares `store_job` two chores that it repeats for each return of a job.

It calls `get_load` only to learn whether the job is there. The minion list that comes with the load makes a
job's cost grow with the square of the fleet. And it calls `prep_jid`, which writes the job's `jid` file anew:
the cache expires a job by that file's age, for which once a second is enough.
"""

import functools
import inspect
import os
import time
from collections.abc import Mapping
from typing import Any

import salt.cache
import salt.utils.jid
import salt.utils.job

_GET_LOAD, _PREP_JID = "local_cache.get_load", "local_cache.prep_jid"
# As in 3006 to 3008.
_ONLY_USE = 'if job_cache == "local_cache" and mminion.returners[getfstr](load.get("jid", "")):'
_FRESH_SECONDS = 1
_folder_of = functools.lru_cache(maxsize=256)(salt.utils.jid.jid_dir)


@functools.cache
def _only_asks_whether() -> bool:
    """Whether this Salt uses the load for nothing else."""
    try:
        source = inspect.getsource(salt.utils.job)
    except OSError:
        return False
    return _ONLY_USE in source and (source.count("[getfstr]"), source.count("getfstr_func")) == (2, 1)


class _Returners:
    def __init__(self, opts: Mapping[str, Any], returners: Any) -> None:
        self._opts, self._returners = opts, returners

    def __contains__(self, name: str) -> bool:
        return name in self._returners

    def __getitem__(self, name: str) -> Any:
        return self._has_load if name == _GET_LOAD else self._prep_jid if name == _PREP_JID else self._returners[name]

    def _stat(self, jid: Any, name: str) -> os.stat_result | None:
        try:
            return os.stat(f"{_folder_of(jid, self._opts['cachedir'] + '/jobs', self._opts['hash_type'])}/{name}")
        except (OSError, TypeError, ValueError):
            return None

    def _has_load(self, jid: Any) -> Any:
        stat = self._stat(jid, ".load.p")
        # An empty load is one byte long, and Salt would write it again.
        return (stat is not None and stat.st_size > 1) or self._returners[_GET_LOAD](jid)

    def _prep_jid(self, nocache: Any = False, passed_jid: Any = None, **more: Any) -> Any:
        stat = None if nocache or passed_jid is None else self._stat(passed_jid, "jid")
        if stat is not None and abs(time.time() - stat.st_mtime) < _FRESH_SECONDS:
            return passed_jid
        return self._returners[_PREP_JID](nocache=nocache, passed_jid=passed_jid, **more)


class _MasterMinion:
    def __init__(self, mminion: Any, returners: object) -> None:
        self._mminion, self.returners = mminion, returners

    def __getattr__(self, name: str) -> Any:
        return getattr(self._mminion, name)


def sparing(opts: Mapping[str, Any], mminion: Any) -> Any:
    """`mminion` for one call of `store_job`."""
    if mminion is None or opts.get("master_job_cache") != "local_cache" or not _only_asks_whether():
        return mminion
    return _MasterMinion(mminion, _Returners(opts, mminion.returners))


def drop_nocache_mark(opts: Mapping[str, Any], jid: str) -> None:
    """3008's `salt_cache` expires a job by its load, so it would keep the mark of a job that has none for ever."""
    if opts["master_job_cache"] == "salt_cache":
        salt.cache.Cache(opts).flush("jobs/nocache", jid)


def _save_nothing(jid: object, load: object, minions: object = None) -> None:
    """Salt checks that `save_load` takes `minions`."""


class WithoutSavedLoads:
    """The master's `ClearFuncs`, for publishing a job that no job cache is to list. `nocache` spares only returns."""

    def __init__(self, master: Any) -> None:
        self._master = master
        caches = (master.opts["master_job_cache"], master.opts["ext_job_cache"])
        self.mminion = _MasterMinion(master.mminion, {f"{cache}.save_load": _save_nothing for cache in caches})

    def __getattr__(self, name: str) -> Any:
        return getattr(self._master, name)
