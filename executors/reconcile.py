"""
The optional minion side: judge each state as it finishes, and set the exit code of salt-call.

.. code-block:: yaml

    module_executors: [reconcile, direct_call]
"""

import logging
from typing import Any

log = logging.getLogger(__name__)


def execute(opts: dict[str, Any], data: dict[str, Any], func: Any, args: Any, kwargs: Any) -> Any:
    """Turn the minion side on for this job, and leave running it to the next executor."""
    try:
        from saltext.reconcile.patches import minion, processes

        processes.patch_minion()
        # A compound command names all its functions in `data`.
        minion.begin(opts, getattr(func, "name", data["fun"]), [*args, dict(kwargs)])
    except Exception:
        log.exception("reconcile: the extension failed to load, and the job runs without it")
    # With no executor after this one, Salt would run nothing and call that a success.
    chain = str(data.get("module_executors") or opts.get("module_executors"))
    return func(*args, **kwargs) if chain.rstrip("]'\" ").endswith("reconcile") else None
