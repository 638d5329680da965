"""Finds out whether a silent minion may still hold a job, before the job is sent to it again.

A minion that is frozen, or that has queued the job under `process_count_max`, looks offline too. Salt queues a probe
behind the job, so an answer shows that the job has left that queue. The first answer may come while the job is
starting or its return is on the way, so it takes two.
"""

import enum
from collections.abc import Collection
from dataclasses import dataclass

from saltext.reconcile.ledger.records import ProbeAnswer
from saltext.reconcile.master.probes import STATE_RUN, UNKNOWN

# The second probe goes out this long after the first was answered.
IN_FLIGHT = 2


class Answer(enum.Enum):
    """What a minion's answer to a probe shows."""

    WORKING = enum.auto()
    # A state run may wait in the minion's state queue, which no function lists.
    BEHIND_STATE_RUN = enum.auto()
    REFUSED = enum.auto()
    ABSENT_ONCE = enum.auto()
    ABSENT_TWICE = enum.auto()


@dataclass(slots=True)
class Asking:
    """The probes of one minion about one job, which may have been sent to it under several jids."""

    jids: Collection[str]
    is_state_run: bool
    # No probe is sent before this time.
    due: float = 0
    # This is the jid of the first probe that it has not answered, and the time when that was sent.
    probe: str | None = None
    asked: float = 0
    last: Answer | None = None

    def probed(self, probe: str, now: float, again_after: float) -> None:
        self.due = now + again_after
        if self.probe is None:
            self.probe, self.asked = probe, now

    def silent_for(self, now: float) -> float:
        return now - self.asked if self.probe else 0

    def learn(self, answer: ProbeAnswer | None, now: float) -> Answer | None:
        """Take the minion's latest answer to a probe about all its jobs. Returns None if that is no news."""
        if self.probe is None or answer is None or answer.probe < self.probe:
            return None
        listed = set(answer.jids.split())
        if not listed.isdisjoint(self.jids):
            self.last = Answer.WORKING
        elif any(word.startswith("+") for word in listed - {STATE_RUN}):
            return None
        elif answer.jids == UNKNOWN:
            self.last = Answer.REFUSED
        elif self.is_state_run and STATE_RUN in listed:
            self.last = Answer.BEHIND_STATE_RUN
        else:
            absent = self.last in (Answer.ABSENT_ONCE, Answer.ABSENT_TWICE)
            self.last = Answer.ABSENT_TWICE if absent else Answer.ABSENT_ONCE
        self.probe, self.due = None, now + IN_FLIGHT
        return self.last
