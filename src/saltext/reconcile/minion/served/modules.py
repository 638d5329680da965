"""Ask the minion side of saltext-reconcile what this minion has done."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    __opts__: dict[str, Any]

__virtualname__ = "reconcile"


def __virtual__() -> str:
    return __virtualname__


def never_started(sent: dict[str, float], **kwargs: object) -> list[str]:
    """
    Give those of the jobs that this minion can prove it never started. Without proof, a job is left out.

    sent
        The jid of each job, and when it was first sent, in seconds since 1970 by the master's clock.

    CLI Example:

    .. code-block:: bash

        salt web1 reconcile.never_started '{"20260131120000123456": 1769860800}'
    """
    if not isinstance(sent, dict) or not all(isinstance(each, (int, float)) for each in sent.values()):
        raise TypeError("sent must map each jid to the time at which it was sent, in seconds since 1970")
    copy = getattr(sys.modules.get("saltext_reconcile_process"), "copy", None)
    if copy is None or copy.path is None:
        return []
    patches = sys.modules[f"saltext_reconcile_{copy.release}.patches"]
    times = {str(jid): at for jid, at in sent.items()}
    found: list[str] = patches.never_started(__opts__, times, kwargs.get("__pub_jid"))
    return found
