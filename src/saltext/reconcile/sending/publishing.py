"""Publishes the jobs of `run`, `rerun` and `rollout`, for the caller who asked and to the hosts that were meant."""

import contextlib
import hashlib
import os
from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

import salt.cache
import salt.client
import salt.config

from saltext.reconcile.master import callers
from saltext.reconcile.master.compound_targets import meant_for
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.minions import matching_minions
from saltext.reconcile.master.publications import given_up_on
from saltext.reconcile.model.rollout import Work
from saltext.reconcile.model.targets import BY_ID
from saltext.reconcile.options import engine_config, read_options

_IN_COMPOUND = {
    "grain": "G@",
    "grain_pcre": "P@",
    "pillar": "I@",
    "pillar_pcre": "J@",
    "pillar_exact": "I@",
    "ipcidr": "S@",
    "nodegroup": "N@",
    "range": "R@",
    "compound": "",
    "compound_pillar_exact": "",
}


class Targets(NamedTuple):
    minions: list[str]
    # These are among `minions`, and did not answer the ping.
    skipped: list[str]
    # The target names these, and they have no key.
    missing: list[str]


def match(config: MasterConfig, work: Work) -> Targets | None:
    """Find the accepted keys that a target `BY_ID` matches. Returns None if there are none."""
    minions = matching_minions(config, work.tgt, work.tgt_type)
    missing = set(map(str, work.tgt)).difference(minions) if work.tgt_type == "list" else ()
    return Targets(minions, [], sorted(missing)) if minions else None


def ping(client: salt.client.LocalClient, work: Work) -> Targets | None:
    """Let the minions say which of them the target matches, as Salt's batch mode does. None if it matches no key."""
    sent = client.pub(work.tgt, "test.ping", [], work.tgt_type, listen=True)
    if not sent or not sent["jid"]:
        return None
    client.event.subscribe(f"salt/job/{sent['jid']}")
    answers = [*client.get_iter_returns(sent["jid"], list(sent["minions"]), tgt=work.tgt, tgt_type=work.tgt_type)]
    alive = {minion for answer in answers for minion, data in answer.items() if "ret" in data}
    client.event.close_pub()
    named = set(work.tgt) if work.tgt_type == "list" else set()
    named.update(name for answer in answers for name in given_up_on(answer))
    known = alive | set(sent["minions"])
    missing = meant_for(sorted(named - known), work.tgt, work.tgt_type, client.opts.get("nodegroups"))
    return Targets(sorted(known), sorted(known - alive), missing)


def publish(
    config: MasterConfig, work: Work, jid: str, minions: Collection[str], must_match: bool, more: Mapping[str, object]
) -> set[str]:
    """Send the work to these minions, and give those that the master took. Raises SaltException.

    With `must_match`, each minion runs it only if it finds that the first target matches it too.
    """
    tgt, tgt_type = list[str](minions), "list"
    if must_match and work.tgt_type not in BY_ID:
        words = work.tgt if isinstance(work.tgt, list) else work.tgt.split()
        tgt = f"L@{','.join(minions)} and ( {_IN_COMPOUND[work.tgt_type]}{' '.join(words)} )".split()
        tgt_type = "compound"
    # Each send gets a new client, since the key that a client signs with changes whenever the master starts.
    with salt.client.LocalClient(mopts=dict(config.opts)) as client:
        named = {} if work.user == client.salt_user else {callers.STARTED_BY: work.user}
        sent = client.pub(tgt, work.fun, work.args, tgt_type, jid=jid, **work.extra, **named, **more)
    if config.opts.get("order_masters"):
        return set(minions)  # They may be under a syndic.
    return set(sent["minions"]) if sent and sent["jid"] else set()


def is_still_allowed(config: MasterConfig, work: Work) -> bool:
    """Read `api_users` as the master's config has it now, so that taking a user out needs no restart."""
    if not work.remote:
        return True
    engine = engine_config(salt.config.master_config(config.opts["conf_file"]))
    return engine is not None and work.user in read_options(engine).api_users


def key_stamps(opts: Mapping[str, Any], minions: Iterable[str]) -> dict[str, str]:
    """Give a text for each accepted key, which changes if the key is replaced, or deleted and accepted anew."""
    stamps = {}
    if (driver := opts.get("keys.cache_driver", "localfs_key")) != "localfs_key":
        cache = salt.cache.Cache(dict(opts), driver=driver)
        for minion in minions:
            if (key := cache.fetch("keys", minion)) and key["state"] == "accepted":
                stamps[minion] = _stamp(key["pub"].encode(), cache.updated("keys", minion))
        return stamps
    folder = os.path.join(opts["cluster_pki_dir"] if opts.get("cluster_id") else opts["pki_dir"], "minions")
    for minion in minions:
        with contextlib.suppress(OSError), open(f"{folder}/{minion}", "rb", buffering=0) as file:
            stamps[minion] = _stamp(file.read(), os.fstat(file.fileno()).st_mtime_ns)
    return stamps


def _stamp(key: bytes, written: object) -> str:
    return hashlib.sha256(key + str(written).encode()).hexdigest()[:16]
