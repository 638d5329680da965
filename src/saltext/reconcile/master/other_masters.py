"""What this master knows of the others: those on its ledger, and the peers of its cluster."""

import contextlib
import json
import time
from collections.abc import Mapping
from typing import Any, NamedTuple

from saltext.reconcile import files
from saltext.reconcile.master.config import MasterConfig

# A master that has not been heard from for this long is taken to be gone.
GONE_SECONDS = 120
# An engine that has not said for this long that the masters are in step no longer knows.
_TRUST_SECONDS = 10


class OtherMaster(NamedTuple):
    revision: str
    # When it was last heard from, by this master's clock.
    seen: float
    # Whether it has verdicts that it has not shared yet.
    behind: bool = False


def save(config: MasterConfig, masters: Mapping[str, OtherMaster], *, in_step: bool) -> None:
    """`in_step` says that this master can read all that the others had recorded a moment ago."""
    with contextlib.suppress(OSError):  # A full disk is reported by the journal.
        saved = {"masters": masters, "in_step": time.time() if in_step else 0}
        files.replace(config.folder / "masters", json.dumps(saved).encode())


def _saved(config: MasterConfig) -> dict[str, Any]:
    with contextlib.suppress(OSError, ValueError, TypeError):
        if config.options.postgres:
            return dict(json.loads((config.folder / "masters").read_bytes()))
    return {}


def last_known(config: MasterConfig) -> dict[str, OtherMaster]:
    """The masters that were there when the engine last saved the list, this one included."""
    masters = {name: OtherMaster(*master) for name, master in _saved(config).get("masters", {}).items()}
    newest = max((each.seen for each in masters.values()), default=0)
    return {name: each for name, each in masters.items() if each.seen > newest - GONE_SECONDS}


def has_others(config: MasterConfig) -> bool:
    return bool(_saved(config).get("masters", {}).keys() - {config.name})


def may_hold_returns(config: MasterConfig, gaps: Mapping[str, str]) -> bool:
    """Whether another master may have returns that cannot be read here yet. `gaps` come from a ledger reader."""
    if not config.opts.get("cluster_id") and not has_others(config):
        return False
    return "shared" in gaps or time.time() - _saved(config).get("in_step", 0) > _TRUST_SECONDS
