"""A time when jobs may have run that the ledger does not know of."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

_SHORT_STEP = 60
CLOCK_SET_BACK = "the master's clock was set back"


class Gap(NamedTuple):
    # It ended at this time.
    at: float
    # This ends a sentence such as "Since then, ...".
    why: str
    # It does not concern a job that started before this time.
    floor: float = 0

    @classmethod
    def of_clock(cls, before: float, after: float) -> "Gap":
        """Once the clock is set back, newer work can seem older than a job that started between these times.

        After a long step every wait for a soak or a retry is wrong too, so that is a gap for all jobs.
        """
        return cls(before, CLOCK_SET_BACK, after if before - after <= _SHORT_STEP else 0)


def first_since(gaps: Iterable[Gap], started: float, known: Collection[float] | None = None) -> Gap | None:
    """Find a gap after the start of a job. `known` lists those that came before it, whatever the clock says."""
    after = (gap for gap in gaps if (gap.at >= started if known is None else gap.at not in known))
    return next((gap for gap in after if gap.floor <= started), None)
