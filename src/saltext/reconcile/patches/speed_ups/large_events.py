"""Spares Salt the trimming of a large job's document, where it would find nothing to trim.

Salt goes through an event that is over `max_event_size` five times, and replaces the values that are over a tenth of
that limit. If there are none, it sends the event whole. For 10,000 minions that search takes longer than the lookup.
"""

import sys
from collections.abc import Callable, Mapping
from typing import Any

from saltext.reconcile.master.faults import guarded

# Salt measures a value in memory, where a list or a text takes up to nine times its packed size.
_SURELY_KEPT = 1 / 100
_MANY_MINIONS = 1000


def fire_event(original: Callable[..., object], self: Any, data: object, tag: object) -> object:
    """Lift the limit of this runner's event object, if Salt would send `data` as it is."""
    opts = self.event.opts
    limit = opts["max_event_size"]
    if tag == "ret" and isinstance(data, dict) and str(data.get("fun")).startswith("runner.reconcile."):
        with guarded(opts, "runners", f"measuring the return of {data['fun']}"):
            if _has_only_small_values(data, limit * _SURELY_KEPT):
                opts["max_event_size"] = sys.maxsize
    try:
        return original(self, data, tag)
    finally:
        opts["max_event_size"] = limit


def _has_only_small_values(data: Mapping[str, object], most: float) -> bool:
    from saltext.reconcile.packing import pack

    document = data.get("return")
    minions = document.get("minions") if isinstance(document, dict) else None
    if not isinstance(document, dict) or not isinstance(minions, dict) or len(minions) < _MANY_MINIONS:
        return False
    rest = {**data, "return": {**document, "minions": None}}
    return all(len(pack(each)) < most for each in (rest, *minions.values()))
