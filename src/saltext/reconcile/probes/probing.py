"""Decides when to probe a silent minion, and what its answers show. The job tracker sends the probes."""

from dataclasses import dataclass

from saltext.reconcile.judge.silence import Silence
from saltext.reconcile.ledger.records import ProbeAnswer
from saltext.reconcile.model.status import Verdict
from saltext.reconcile.probes.asking import IN_FLIGHT
from saltext.reconcile.probes.probes import STATE_RUN, UNKNOWN, URGENT

_MAX_INTERVAL = 60


@dataclass(slots=True)
class Probing:
    """One minion that has not returned for one job."""

    # When to ask next, and how long to wait after that if it is still working.
    due: float
    interval: float
    # It is not called offline before this time.
    patient_until: float = 0
    # The jid of the first probe that it has not answered, when that was sent, and when the last one was.
    probe: str | None = None
    asked: float = 0
    asked_again: float = 0
    # When that probe was first repeated, if it has been.
    repeated: float | None = None
    # Whether it has already said once that it does not have the job.
    absent: bool = False
    seen_working: bool = False
    # It has answered only the urgent probe this many times in a row.
    unanswered: int = 0
    # A state run may wait in the minion's queue, which no function of Salt 3006.29, 3007.16 or 3008.4 lists.
    may_queue: bool = False

    @property
    def asks_by_jid(self) -> bool:
        """Whether its probe is about this job alone. Such a probe does not show what a state run is queued behind."""
        return self.absent and not self.may_queue

    @property
    def asks_urgently(self) -> bool:
        """A probe is repeated as an urgent one, in case the first waits in the minion's process queue."""
        return self.probe is not None and not self.asks_by_jid

    def wants_probe(self, now: float, window: float) -> bool:
        """A probe is sent once more halfway through the window, in case the first was missed."""
        return now >= (self.due if self.probe is None else self.asked_again + window / 2)

    def probed(self, probe: str, now: float) -> None:
        self.asked_again = now
        if self.probe is None:
            self.probe, self.asked, self.repeated = probe, now, None
        elif self.repeated is None:
            self.repeated = now

    def is_overdue(self, now: float, window: float) -> bool:
        """A busy engine may send the second probe late, and the minion then still gets time to answer that one."""
        if self.probe is None or self.repeated is None:
            return False
        return now >= max(self.asked + window, self.repeated + window / 3, self.patient_until)

    def learn(self, jid: str, answer: ProbeAnswer | None, now: float, window: float) -> Verdict | None:
        """Take the minion's latest answer, to a probe about this job if it `asks_by_jid`, else about all its jobs."""
        if self.probe is None:
            return None
        if answer is None or answer.probe < self.probe:
            if not self.is_overdue(now, window):
                return None
            return Silence.NO_ANSWER.verdict(f"{window:g}", seen_working=self.seen_working)
        self.probe = None
        listed = answer.jids.split()
        if jid in listed or (self.may_queue and STATE_RUN in listed):
            first, self.seen_working, self.absent = not self.seen_working, True, False
            self.due, self.interval = now + self.interval, min(self.interval * 2, _MAX_INTERVAL)
            return (Silence.WORKING if jid in listed else Silence.BEHIND_STATE_RUN).verdict() if first else None
        if URGENT in listed:
            # The minion has missed the ordinary probe, or has queued it. The second time, we take it to be queued.
            self.unanswered += 1
            self.due, self.absent = now + (self.interval if self.unanswered > 1 else 0), False
            self.interval = min(self.interval * 2, _MAX_INTERVAL) if self.unanswered > 1 else self.interval
            return Silence.QUEUED.verdict() if self.unanswered == 2 else None
        self.unanswered = 0
        if not self.absent:
            self.absent, self.due = True, now + IN_FLIGHT
            return None
        return (Silence.REFUSES_PROBE if answer.jids == UNKNOWN else Silence.JOB_GONE).verdict(
            seen_working=self.seen_working
        )
