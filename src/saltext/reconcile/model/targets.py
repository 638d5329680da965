"""What a job's target says of who may return for it."""

import fnmatch
import re

from saltext.reconcile.text import as_text

# This key of a return's event names a sender that relayed it and is not a known syndic.
UNKNOWN_SYNDIC = "reconcile_unknown_syndic"
# These terms of a compound target go by a minion's grains, pillar or address, and not by its id.
_BY_DATA = re.compile(r"(?<![\w.-])[^\WLE][^\w\s]?@")


def minion_id(value: object) -> str:
    """An id as the ledger keeps it. Its spaces and tabs stay, since the minion returns under the exact id."""
    return as_text(value)[:300]


def may_match(tgt: object, tgt_type: object, minion: str, *, syndics: bool) -> bool:
    """Tell whether the job may be meant for a minion that the master did not list when it published it.

    Minions match a target themselves. The master's list comes from its cache of their grains, which may be out of date,
    and lacks the minions under its syndics.
    """
    if tgt_type not in (None, "glob", "list", "pcre", "compound"):
        return True
    if tgt is None:  # It was too long to keep.
        return syndics or tgt_type == "compound"
    if tgt_type == "compound":
        return syndics or bool(_BY_DATA.search(" ".join(map(str, tgt)) if isinstance(tgt, list) else str(tgt)))
    if tgt_type == "list":
        return minion in (tgt if isinstance(tgt, (list, tuple)) else str(tgt).split(","))
    return syndics if tgt_type == "pcre" else fnmatch.fnmatchcase(minion, str(tgt))
