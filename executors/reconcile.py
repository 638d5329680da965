"""
Turn the minion side on for a proxy minion that has the package. Other minions need only the engine's option
``minion_side``. Salt runs no job at all while an executor that its config names is missing.

.. code-block:: yaml

    module_executors: [reconcile, direct_call]
"""

import logging
import re
from typing import Any

log = logging.getLogger(__name__)


def execute(opts: dict[str, Any], data: dict[str, Any], func: Any, args: Any, kwargs: Any) -> Any:
    """Turn the minion side on for this job, and leave running it to the next executor."""
    try:
        from saltext.reconcile.minion import installed
        from saltext.reconcile.minion.synced import job

        if installed.install(opts):
            # A compound command names all its functions in `data`.
            job.begin(opts, getattr(func, "name", data["fun"]), [*args, dict(kwargs)], configured=True)
    except Exception:
        log.exception("reconcile: the extension failed to load, and the job runs without it")
    # Salt runs nothing, and calls that a success, unless an executor calls the function. `splay` only waits.
    chain = re.findall(r"\w+", str(data.get("module_executors") or opts.get("module_executors")))
    if chain[-1:] != ["reconcile"] or {*chain} - {"reconcile", "splay"}:
        return None
    # The chain may name us more than once, and only the last of those calls runs the function.
    if (calls := data.pop("reconcile_calls", 0) + 1) < chain.count("reconcile"):
        data["reconcile_calls"] = calls
        return None
    return func(*args, **kwargs)
