"""Decides when to probe one minion, and what its answers show. `prober.py` sends the probes."""

import math
from dataclasses import dataclass, field

from saltext.reconcile.judge.silence import Silence
from saltext.reconcile.ledger.records import ProbeAnswer
from saltext.reconcile.probes.probes import ALL_JOBS, ONE_JOB, STATE_RUN, UNKNOWN, URGENT, Question

# A job leaves the minion's list before its return is sent, so a second probe confirms an absence after this long.
IN_FLIGHT = 2
# After a restart, minions need this long to find the master again.
RECONNECT_SECONDS = 45
_MAX_INTERVAL = 60
# A minion that stays silent is asked less and less often, so that few probes pile up for one that is frozen.
_MAX_SILENT_INTERVAL = 300


@dataclass(slots=True)
class Asking:
    """One question to one minion, which is asked until it answers."""

    question: Question
    # No probe is sent before this time.
    due: float = 0
    # It does not count as silent before this time.
    patient_until: float = 0
    # The jid of the first probe that it has not answered, when that was sent, and when the last one was.
    probe: str | None = None
    asked: float = 0
    asked_again: float = 0
    # When that probe was first repeated, if it has been.
    repeated: float | None = None
    # It has not answered in time. It is still asked, now and then.
    silent: bool = False
    # This minion is asked in its place. A resource gets no probes, so the minion that manages it does.
    via: str | None = None
    answer: str | None = None
    answered: float = 0

    def next_question(self) -> Question:
        """A probe is repeated as an urgent one, in case the first waits in the minion's process queue."""
        return self.question._replace(urgent=True) if self.probe else self.question

    def wants_probe(self, now: float, window: float) -> bool:
        """A probe is sent once more halfway through the window, in case the first was missed."""
        if self.probe is None:
            return now >= self.due
        waited = min((now - max(self.asked, self.patient_until)) / 5, _MAX_SILENT_INTERVAL)
        return now >= self.asked_again + max(window / 2, waited)

    def probed(self, probe: str, now: float) -> None:
        self.asked_again = now
        if self.probe is None:
            self.probe, self.asked, self.repeated = probe, now, None
        elif self.repeated is None:
            self.repeated = now

    def ask_anew(self, now: float) -> None:
        """Forget what it has not answered, and ask again at this time."""
        self.probe, self.due, self.silent = None, now, False

    def is_stale(self, now: float, window: float) -> bool:
        return self.answer is not None and now > self.answered + window

    def is_overdue(self, now: float, window: float) -> bool:
        """A busy engine may send the second probe late, and the minion then still gets time to answer that one."""
        if self.probe is None or self.repeated is None:
            return False
        return now >= max(self.asked + window, self.repeated + window / 3, self.patient_until)

    def learn(self, answer: ProbeAnswer | None, now: float, window: float) -> None:
        """Take the minion's latest answer on the subject of the question."""
        if self.probe is None:
            return
        if answer is None or answer.probe < self.probe:
            self.silent = self.is_overdue(now, window)
        else:
            self.probe, self.silent, self.due = None, False, math.inf
            self.answer, self.answered = answer.jids, now
            self._understand(answer.jids, now)

    def _understand(self, jids: str, now: float) -> None:
        """A plain question needs no second probe."""


@dataclass(slots=True)
class Probing(Asking):
    """Finds out whether a minion that has not returned for the job `jid` still has it.

    Salt queues a probe behind the job, so an answer shows that the job has left that queue. The first answer may come
    while the job is starting or its return is on the way, so it takes two.
    """

    question: Question = field(default=Question(ALL_JOBS))
    jid: str = ""
    # How long to wait for the next probe while it is still working.
    interval: float = 1
    seen_working: bool = False
    # A state run may wait in the minion's queue, which no function of Salt 3006.29, 3007.16 or 3008.4 lists.
    may_queue: bool = False
    # Whether it has already said once that it does not have the job.
    absent: bool = False
    # It has answered only the urgent probe this many times in a row.
    unanswered: int = 0
    # This is what its answers have shown so far.
    shown: Silence | None = None

    @property
    def finding(self) -> Silence | None:
        return Silence.NO_ANSWER if self.silent else self.shown

    @property
    def idle_until(self) -> float:
        """Until this time it is neither due a probe nor owes an answer."""
        return 0 if self.probe or self.due == math.inf else self.due

    def ask_anew(self, now: float) -> None:
        Asking.ask_anew(self, now)
        self.shown = None

    def next_question(self) -> Question:
        return self.question if self.question.fun == ONE_JOB else Asking.next_question(self)

    def _understand(self, jids: str, now: float) -> None:
        listed, was_absent = jids.split(), self.absent
        self.absent, self.question = False, Question(ALL_JOBS)
        self.unanswered = self.unanswered + 1 if URGENT in listed else 0
        if self.jid in listed or (self.may_queue and STATE_RUN in listed):
            self.seen_working, self.unanswered = True, 0
            self._wait(Silence.WORKING if self.jid in listed else Silence.BEHIND_STATE_RUN, now)
        elif self.unanswered > 1:  # It has missed the ordinary probe twice, so we take that to be queued.
            self._wait(Silence.QUEUED, now)
        elif self.unanswered:
            self.due = now
        elif was_absent:
            self.shown = Silence.REFUSES_PROBE if jids == UNKNOWN else Silence.JOB_GONE
        else:
            self.absent, self.due = True, now + IN_FLIGHT
            if not self.may_queue:  # A probe about this job alone does not show what a state run is queued behind.
                self.question = Question(ONE_JOB, self.jid, self.jid)

    def _wait(self, shown: Silence, now: float) -> None:
        self.shown, self.due, self.interval = shown, now + self.interval, min(self.interval * 2, _MAX_INTERVAL)
