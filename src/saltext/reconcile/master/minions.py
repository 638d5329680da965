"""Which minions this master has accepted."""

from typing import Any

from saltext.reconcile.master.config import MasterConfig


def matching_minions(
    config: MasterConfig, tgt: Any = "*", tgt_type: str = "glob", *, keyless: bool = False
) -> list[str]:
    """The accepted minions that a target matches, and if `keyless`, those that it names and that have no key."""
    import salt.utils.minions

    found = salt.utils.minions.CkMinions(dict(config.opts)).check_minions(tgt, tgt_type)
    return sorted({*found["minions"], *(found.get("missing", ()) if keyless else ())})
