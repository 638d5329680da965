"""The part of `status` that says who has the minion side."""

from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.minions import matching_minions
from saltext.reconcile.minion import holders
from saltext.reconcile.model.answers import MinionSideStatus
from saltext.reconcile.text import listing

_MAX_NAMED = 100


def minion_side_status(config: MasterConfig) -> tuple[MinionSideStatus | None, list[str]]:
    """Give the counts, and a warning if a minion lacks it. That is no problem, since the master alone judges it."""
    target = config.options.minion_side
    if target is None:
        return None, []
    targeted = [each for each in matching_minions(config) if holders.is_targeted(config, each)]
    lacking = [each for each in targeted if not holders.has_it(config, each)]
    warnings = [] if targeted else [f"minion_side is {target!r}, which matches no accepted minion."]
    if lacking:
        warnings.append(
            f"Of the {len(targeted)} minions that minion_side matches, these {len(lacking)} lack the minion side or "
            f"have an old one: {listing(lacking)}. Each gets it with its next highstate, or with saltutil.sync_all."
        )
    return MinionSideStatus(target, len(targeted) - len(lacking), len(lacking), lacking[:_MAX_NAMED]), warnings
