"""Tells a runner of each Git remote that could not be fetched. Salt only logs that."""

import os
from collections.abc import Callable

from salt.utils.gitfs import GitProvider

from saltext.reconcile.patches import runners


def fetch(original: Callable[..., object], remote: GitProvider) -> object:
    try:
        fetched = original(remote)
    except Exception:
        runners.note_failed_fetch(remote.id)
        raise
    # False also means that the remote is locked, as it is while the master makes its own regular fetch.
    if fetched is False and not os.path.exists(remote._get_lock_file(lock_type="update")):
        runners.note_failed_fetch(remote.id)
    return fetched
