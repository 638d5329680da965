"""Which minions this master has accepted, and which of them a target means."""

import os
from collections.abc import Collection

from saltext.reconcile.master import syndics
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.model.targets import is_by_id
from saltext.reconcile.text import listing


def matching_minions(
    config: MasterConfig, tgt: object = "*", tgt_type: str = "glob", *, keyless: bool = False
) -> list[str]:
    """The accepted minions that a target matches, and if `keyless`, those that it names and that have no key."""
    import salt.utils.minions

    found = salt.utils.minions.CkMinions(dict(config.opts)).check_minions(tgt, tgt_type)
    return sorted({*found["minions"], *(found.get("missing", ()) if keyless else ())})


def listed_without_key(config: MasterConfig, tgt: object, tgt_type: str) -> set[str]:
    """Give the ids that a list, alone or inside a compound target or a nodegroup, names and that have no key."""
    if tgt_type not in ("list", "compound", "nodegroup"):
        return set()
    return set(matching_minions(config, tgt, tgt_type, keyless=True)).difference(matching_minions(config))


def accepted_minions(config: MasterConfig, tgt: object = "*", tgt_type: str = "glob") -> list[str]:
    """List the accepted keys in a target, without those of syndics under whose id no minion runs."""
    keys, folder = matching_minions(config, tgt, tgt_type), os.path.join(config.opts["cachedir"], "syndics")
    listed = os.listdir(folder) if config.opts.get("order_masters") and os.path.isdir(folder) else ()
    only_syndics = {
        name for name in listed if syndics.is_believed(config, name) and not syndics.is_minion(config, name)
    }
    return [key for key in keys if key not in only_syndics]


def uncached_minions(config: MasterConfig, tgt: object, tgt_type: str, matched: Collection[str]) -> list[str]:
    """List the minions that Salt left out of `matched` only because its cache lacks their grains or their pillar.

    There are none if nothing matched, so that they can never stand in for the minions that were meant.
    """
    if is_by_id(tgt, tgt_type) or not matched:
        return []
    from saltext.reconcile.master import compound_targets, judging

    others = sorted({*accepted_minions(config)}.difference(matched))
    return compound_targets.undecided(config, judging.policy_store(config), tgt, tgt_type, others)


def why_counted(uncached: Collection[str]) -> str:
    return (
        f"The target may include {listing(uncached)}, whose grains or pillar the master's cache lacks. "
        "Run saltutil.refresh_pillar there, or delete the key of a minion that is gone."
    )
