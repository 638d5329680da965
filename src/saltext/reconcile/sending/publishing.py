"""Publishes the jobs of `run`, `rerun` and `rollout`, for the caller who asked and to the hosts that were meant."""

import contextlib
import fcntl
import hashlib
import os
import time
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

import salt.cache
import salt.client
import salt.config
import salt.utils.minions

from saltext.reconcile import files
from saltext.reconcile.master import callers
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.publications import PLAN, SEND_SECONDS
from saltext.reconcile.master.resources import managers_of
from saltext.reconcile.model.rollout import Work
from saltext.reconcile.model.targets import as_compound
from saltext.reconcile.model.work_kinds import spellings
from saltext.reconcile.options import engine_config, read_options

# A send that the master has not confirmed within this many seconds is looked for in the ledger.
_PUBLISH_SECONDS = 5


def expanded_target(config: MasterConfig, work: Work) -> tuple[object, str]:
    """A minion does not know the master's nodegroups."""
    words = as_compound(work.tgt, work.tgt_type, work.delimiter)
    if not any(word.startswith("N@") for word in words):
        return work.tgt, work.tgt_type
    groups, expanded = config.opts.get("nodegroups") or {}, list[str]()
    for word in words:
        inner = word.startswith("N@") and salt.utils.minions.nodegroup_comp(word[2:], groups)
        expanded += ["(", *inner, ")"] if inner else [word]
    return expanded, "compound"


@contextlib.contextmanager
def alone(config: MasterConfig, fun: str) -> Iterator[bool]:
    """Keep this master's other processes from sending work of this kind. Gives False if one of them is at it."""
    with open(files.create(config.folder / "sending.lock", os.O_WRONLY), "wb") as lock:
        try:
            fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, zlib.crc32(spellings(fun)[0].encode(errors="replace")))
        except (BlockingIOError, PermissionError):
            yield False
        else:
            yield True


def publish(config: MasterConfig, work: Work, jid: str, minions: Collection[str], pause: float, recorded: bool) -> None:
    """Send the work to these minions, unless no worker is free in time. Raises SaltException.

    The next batch comes within `pause` seconds. `recorded` says that the ledger has the job already.
    """
    # Each send gets a new client, since the key that a client signs with changes whenever the master starts.
    with salt.client.LocalClient(mopts=dict(config.opts)) as client:
        named = {} if work.user == client.salt_user else {callers.STARTED_BY: work.user}
        plan = {PLAN: {"wait": pause, "recorded": recorded, "expires": time.monotonic() + SEND_SECONDS}}
        keywords = {**work.extra, **named, **plan}
        client.pub(list(minions), work.fun, work.args, "list", jid=jid, timeout=_PUBLISH_SECONDS, **keywords)


def is_still_allowed(config: MasterConfig, work: Work) -> bool:
    """Read `api_users` as the master's config has it now, so that taking a user out needs no restart."""
    if not work.remote:
        return True
    engine = engine_config(salt.config.master_config(config.opts["conf_file"]))
    return engine is not None and work.user in read_options(engine).api_users


def key_stamps(opts: Mapping[str, object], minions: Iterable[str]) -> dict[str, str]:
    """Give a text for each accepted key, which changes if the key is replaced, or deleted and accepted anew."""
    return {
        minion: hashlib.sha256(key + str(written).encode()).hexdigest()[:16]
        for minion, key, written, _ in _keys(opts, minions)
    }


def replaced_keys(config: MasterConfig, minions: Collection[str], since: float) -> set[str]:
    """Name the minions whose key is gone, or newer than that time. Resources and minions under a syndic have none."""
    times = {minion: at for minion, _, _, at in _keys(config.opts, minions)}
    gone = (
        ()
        if config.opts.get("order_masters")
        else (m for m in minions if m not in times and not managers_of(config, m))
    )
    return {*gone, *(minion for minion, at in times.items() if at > since)}


def _keys(opts: Mapping[str, Any], minions: Iterable[str]) -> Iterator[tuple[str, bytes, object, float]]:
    """Yield each accepted key with when it was written, as its store has that and in seconds."""
    if (driver := opts.get("keys.cache_driver", "localfs_key")) != "localfs_key":
        cache = salt.cache.Cache(dict(opts), driver=driver)
        for minion in minions:
            if (key := cache.fetch("keys", minion)) and key["state"] == "accepted":
                written = cache.updated("keys", minion)
                yield minion, key["pub"].encode(), written, written or 0
        return
    folder = os.path.join(opts["cluster_pki_dir"] if opts.get("cluster_id") else opts["pki_dir"], "minions")
    for minion in minions:
        with contextlib.suppress(OSError), open(f"{folder}/{minion}", "rb", buffering=0) as file:
            stat = os.fstat(file.fileno())
            yield minion, file.read(), stat.st_mtime_ns, stat.st_mtime
