"""What judging needs to know beyond the return itself."""

import functools
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from saltext.reconcile.contracts import Relayed
from saltext.reconcile.declarations import dropped, tree, walk
from saltext.reconcile.declarations.job import StateJob
from saltext.reconcile.declarations.library import Library
from saltext.reconcile.model.returns import Return


class RunContext(NamedTuple):
    """The date, and what this host knows of the SLS files and of its own config."""

    today: str
    read_tree: Callable[[StateJob], tree.Tree] = tree.unread_tree
    # Whether `failhard` is on in the master's config.
    failhard: bool = False
    # Why a run that has states surely lost others.
    find_dropped: Callable[[StateJob], str | None] = lambda job: None
    # When the job was published and when its return arrived. With neither, the files are taken as they are now.
    published: float | None = None
    arrived: float | None = None
    # Why the call that a relay passed on failed, if this host saw a failure that the value does not show.
    inner_failure: Callable[[Return, Relayed], str | None] = lambda relay, inner: None
    # The name and saltenv of each SLS that a minion has asked for since that time, and that Salt may drop.
    requested_since: Callable[[str, float], Sequence[tuple[str, str]]] = lambda minion, moment: ()
    # What would have let a run pass that stays red for skipped work.
    remedy: str = (
        "The minion side would have carried on. Add minion_side: '*' to the reconcile engine's options on the master."
    )

    @classmethod
    def reading(cls, library: Library, failhard: bool) -> "RunContext":
        read_tree = functools.partial(walk.read_tree, library)
        return cls(utc_date(), read_tree, failhard, functools.partial(dropped.beside_other_states, library))


def utc_date(at: float | None = None) -> str:
    return _date_of_day(int((time.time() if at is None else at) // 86_400))


@functools.lru_cache(maxsize=4)
def _date_of_day(day: int) -> str:
    return time.strftime("%Y-%m-%d", time.gmtime(day * 86_400))
