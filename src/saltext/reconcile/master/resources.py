"""Salt 3008's resources: things without a key, for which the minion that manages them runs jobs and returns."""

import functools
from typing import Any

from saltext.reconcile.master.config import MasterConfig


def managers_of(config: MasterConfig, name: str) -> set[str]:
    """The minions that manage a resource of this id. Only they are asked about its jobs.

    A minion registers its resources itself, under any ids. So an id that has an accepted key is never a resource's.
    """
    try:
        from salt.utils.resource_registry import get_registry
    except ImportError:  # This Salt has no resources.
        return set()
    registry = get_registry(config.opts)
    resources = registry.resolve_bare_resource_id(name)
    if not resources or (_keys(config).fetch("keys", name) or {}).get("state") == "accepted":
        return set()
    return {minion for resource in resources for minion in registry.get_managing_minions_for_srn(*resource)}


@functools.cache
def _keys(config: MasterConfig) -> Any:
    import salt.cache

    return salt.cache.Cache(dict(config.opts), driver=config.opts["keys.cache_driver"])
