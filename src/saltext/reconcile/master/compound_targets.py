"""Finds which names without a key a compound target is meant for.

Salt calls each such name in an `L@` list missing, even if the rest of the target rules it out.
"""

from collections.abc import Iterable, Mapping
from typing import Any

from saltext.reconcile.model.targets import rules_out


def meant_for(names: Iterable[str], tgt: Any, tgt_type: object, nodegroups: Mapping[str, Any] | None) -> list[str]:
    """Leave out only the names that the target is certain to exclude."""
    names = list(names)
    if not names or tgt_type not in ("compound", "nodegroup"):
        return names
    try:
        words = _expanded([f"N@{tgt}"] if tgt_type == "nodegroup" else tgt, nodegroups or {})
        return [name for name in names if not rules_out(words, name)]
    except (IndexError, ValueError, RecursionError):
        return names  # The target is malformed.


def _expanded(tgt: Any, nodegroups: Mapping[str, Any]) -> list[str]:
    from salt.utils.minions import nodegroup_comp

    words = tgt.split() if isinstance(tgt, str) else map(str, tgt)
    groups = ((nodegroup_comp(word[2:], nodegroups) if word.startswith("N@") else None) or [word] for word in words)
    return [word for group in groups for word in group]
