"""Reads Salt's own job cache. Nothing of ours ever writes it."""

import functools
import os
from collections.abc import Iterable
from typing import Any

import msgpack
import salt.loader
import salt.payload
import salt.utils.jid

from saltext.reconcile.master.config import MasterConfig

# A cached return has `return`, and mostly `retcode`, `success` and `out`.
Cached = dict[str, object]
_READ_BYTES = 1 << 16


class JobCache:
    def __init__(self, config: MasterConfig, ext_source: str | None = None) -> None:
        self._opts = config.opts
        self._name = ext_source or self._opts.get("ext_job_cache") or self._opts["master_job_cache"]

    @functools.cached_property
    def _returners(self) -> Any:
        opts = dict(self._opts)
        functions = {} if self._name == "local_cache" else salt.loader.minion_mods(opts, utils=salt.loader.utils(opts))
        return salt.loader.returners(opts, functions)

    def _call(self, function: str, jid: str) -> dict[str, Any]:
        name = f"{self._name}.{function}"
        if name not in self._returners:
            raise LookupError(f"the returner {self._name} cannot be loaded, or has no {function}")
        return dict(self._returners[name](jid) or {})

    def load(self, jid: str) -> dict[str, Any]:
        """What was published, with the targeted `Minions` if the cache knows them. Empty for an unknown job."""
        return self._call("get_load", jid)

    def returns(self, jid: str, minions: Iterable[str] | None = None) -> dict[str, Cached]:
        """Each cached return, or those of `minions`."""
        if minions is None or self._name != "local_cache":
            found = self._call("get_jid", jid)
            return found if minions is None else {minion: found[minion] for minion in minions if minion in found}
        # Salt's reader can only read them all, and a lookup or a probe mostly needs a few.
        folder = salt.utils.jid.jid_dir(jid, os.path.join(self._opts["cachedir"], "jobs"), self._opts["hash_type"])
        found = {}
        for minion in minions:
            try:
                data = _read(f"{folder}/{minion}/return.p")
            except (OSError, ValueError):
                continue
            found[minion] = data if isinstance(data, dict) and "return" in data else {"return": data}
            if found[minion].get("retcode") and os.path.exists(path := f"{folder}/{minion}/out.p"):
                found[minion]["out"] = _read(path)
        return found


def _read(path: str) -> object:
    """For 10,000 small files, `open` and Salt's own decoder would cost more than reading them."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        data = os.read(descriptor, _READ_BYTES)
        if len(data) == _READ_BYTES:
            with open(descriptor, "rb", closefd=False) as file:
                data += file.read()
    finally:
        os.close(descriptor)
    try:
        return msgpack.unpackb(data, strict_map_key=False, max_ext_len=0)
    except ValueError:  # It has one of Salt's own types, or text that is not UTF-8.
        return salt.payload.loads(data, encoding="utf-8")
