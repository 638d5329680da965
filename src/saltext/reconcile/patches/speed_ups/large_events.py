"""Spares Salt two slow passes over the document of a large job.

Salt goes through an event that is over `max_event_size` five times, and replaces the values that are over a tenth of
that limit. If there are none, it sends the event whole. For 10,000 minions that search takes longer than the lookup.
And `--out=json` indents in Python, which is several times slower than Python's own compact encoder.
"""

import contextlib
import sys
from collections.abc import Callable, Mapping
from typing import Any

from salt.utils.event import NamespacedEvent

from saltext.reconcile.master.faults import guarded

# Salt measures a value in memory, where a list or a text takes up to nine times its packed size.
_SURELY_KEPT = 1 / 100
_MANY_MINIONS = 1000


def fire_event(original: Callable[..., object], self: NamespacedEvent, data: object, tag: object) -> object:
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


def dumps(original: Callable[..., str], obj: object, **options: object) -> str:
    """Give the same text as Salt does."""
    if options.get("indent") == 4 and _many_minions(obj):
        import msgspec

        with contextlib.suppress(ValueError, RecursionError):  # msgspec takes no NaN and no lone surrogate.
            return msgspec.json.format(original(obj, **{**options, "indent": None}), indent=4)
    return original(obj, **options)


def _many_minions(document: object) -> Mapping[str, object]:
    """The minions of one of our documents, if it has many."""
    minions = document.get("minions") if isinstance(document, dict) and "outputter" in document else None
    return minions if isinstance(minions, dict) and len(minions) >= _MANY_MINIONS else {}


def _has_only_small_values(data: Mapping[str, Any], most: float) -> bool:
    from saltext.reconcile.packing import pack

    if not (minions := _many_minions(data.get("return"))):
        return False
    rest = {**data, "return": {**data["return"], "minions": None}}
    return all(len(pack(each)) < most for each in (rest, *minions.values()))
