"""Spares `store_job` two chores that it repeats for each return of a job.

It calls `get_load` only to learn whether the job is there. The minion list that comes with the load makes a
job's cost grow with the square of the fleet. And it calls `prep_jid`, which writes the job's `jid` file anew:
the cache expires a job by that file's age, for which once a second is enough.
"""

import functools
import os
import time
from collections.abc import Callable, Mapping
from types import SimpleNamespace
from typing import Any

import salt.utils.jid

_GET_LOAD, _PREP_JID = "local_cache.get_load", "local_cache.prep_jid"
_FRESH_SECONDS = 1
_folder_of = functools.lru_cache(maxsize=256)(salt.utils.jid.jid_dir)
_Function = Callable[..., object]


def store_job(
    original: _Function, opts: Mapping[str, Any], load: object, event: object = None, mminion: Any = None
) -> object:
    if mminion is not None and opts["master_job_cache"] == "local_cache":
        mminion = SimpleNamespace(
            returners=_Returners(f"{opts['cachedir']}/jobs", opts["hash_type"], mminion.returners)
        )
    return original(opts, load, event, mminion)


class _Returners:
    def __init__(self, jobs: str, hash_type: str, returners: Mapping[str, _Function]) -> None:
        self._jobs, self._hash_type, self._returners = jobs, hash_type, returners

    def __contains__(self, name: str) -> bool:
        return name in self._returners

    def __getitem__(self, name: str) -> _Function:
        return self._has_load if name == _GET_LOAD else self._prep_jid if name == _PREP_JID else self._returners[name]

    def _stat(self, jid: object, name: str) -> os.stat_result | None:
        try:
            return os.stat(f"{_folder_of(jid, self._jobs, self._hash_type)}/{name}")
        except (OSError, TypeError, ValueError):
            return None

    def _has_load(self, jid: object) -> object:
        stat = self._stat(jid, ".load.p")
        # An empty load is one byte long, and Salt would write it again.
        return (stat is not None and stat.st_size > 1) or self._returners[_GET_LOAD](jid)

    def _prep_jid(self, nocache: object = False, passed_jid: object = None) -> object:
        stat = None if nocache or passed_jid is None else self._stat(passed_jid, "jid")
        if stat is not None and abs(time.time() - stat.st_mtime) < _FRESH_SECONDS:
            return passed_jid
        return self._returners[_PREP_JID](nocache=nocache, passed_jid=passed_jid)
