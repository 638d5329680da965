"""Finds out whether a silent minion may still hold a job, before the job is sent to it again.

A minion that is frozen, or that has queued the job under `process_count_max`, looks offline too. Salt queues a probe
behind the job, so an answer shows that the job has left that queue. The first answer may come while the job is
starting or its return is on the way, so it takes two.
"""

import enum
from collections.abc import Collection
from dataclasses import dataclass

from saltext.reconcile.ledger.reader import Reader
from saltext.reconcile.ledger.records import ProbeAnswer
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.probes.probes import STARTED, STATE_RUN, UNKNOWN, URGENT
from saltext.reconcile.probes.sending import send_probe

# A job leaves the minion's list before its return is sent, so a second probe confirms an absence after this long.
IN_FLIGHT = 2
# After a restart, minions need this long to find the master again.
RECONNECT_SECONDS = 45
# A minion is asked less and less often, so that few probes pile up for one that is frozen.
_MAX_INTERVAL, _MAX_SILENT_INTERVAL = 30, 300
# An answer is stamped by the master that took it, whose clock may be a little behind.
_SKEW = 60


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
    # No probe is sent before `due`. The pause between probes grows with the time that has passed since `since`.
    due: float
    since: float
    # This is the jid of the first probe that it has not answered, and the time when that was sent.
    probe: str | None = None
    asked: float = 0
    last: Answer | None = None

    def probed(self, probe: str, now: float, window: float) -> None:
        self.due = now + max(window / 2, min((now - self.since) / 5, _MAX_SILENT_INTERVAL))
        if self.probe is None:
            self.probe, self.asked = probe, now

    def silent_for(self, now: float) -> float:
        return now - self.asked if self.probe else 0

    def learn(self, answer: ProbeAnswer | None, now: float) -> None:
        """Take the minion's latest answer to a probe about all its jobs."""
        if self.probe is None or answer is None or answer.probe < self.probe:
            return
        listed = set(answer.jids.split())
        if not listed.isdisjoint(self.jids):
            self.last = Answer.WORKING
        elif URGENT in listed:
            return
        elif answer.jids == UNKNOWN:
            self.last = Answer.REFUSED
        elif self.is_state_run and STATE_RUN in listed:
            self.last = Answer.BEHIND_STATE_RUN
        else:
            self.last = Answer.ABSENT_TWICE if self.last is Answer.ABSENT_ONCE else Answer.ABSENT_ONCE
        pause = 0 if self.last is Answer.ABSENT_ONCE else min((now - self.since) / 5, _MAX_INTERVAL)
        self.probe, self.due = None, now + max(pause, IN_FLIGHT)


class Questions:
    """Asks each of some minions about a job, until it has answered twice without it."""

    def __init__(self, config: MasterConfig, reader: Reader) -> None:
        self._reader, self._config = reader, config
        # A minion has this long to answer.
        self.window = max(float(config.opts["gather_job_timeout"]), 2)
        if config.opts.get("order_masters"):
            self.window += config.opts["syndic_wait"]
        self.asking: dict[str, Asking] = {}
        self._starts: dict[str, ProbeAnswer] = {}

    def listen(self, now: float) -> None:
        asked = {minion: each for minion, each in self.asking.items() if each.probe}
        if not asked:
            return
        since = min(each.asked for each in asked.values()) - _SKEW
        answers, starts = self._reader.probe_answers("", since), self._reader.probe_answers(STARTED, since)
        for minion, each in asked.items():
            if starts.get(minion) != self._starts.get(minion):
                each.due = each.since = now
            each.learn(answers.get(minion), now)
        self._starts = starts

    def probe(self, now: float, *, relay: bool) -> None:
        """Raises SaltException if the master does not take the probe."""
        open_ones = {minion: each for minion, each in self.asking.items() if each.last is not Answer.ABSENT_TWICE}
        if due := {minion for minion, each in open_ones.items() if now >= each.due}:
            probe = send_probe(self._config, due, relay=relay)
            for minion in due:
                self.asking[minion].probed(probe, now, self.window)


class RollCall:
    """Finds out whether minions have connected again. A job that is published before they have never reaches them."""

    def __init__(self, config: MasterConfig, reader: Reader) -> None:
        self._questions, self._back = Questions(config, reader), set[str]()

    def are_back(self, minions: Collection[str], now: float) -> bool:
        """Raises SaltException if the master does not take the probe."""
        questions = self._questions
        questions.listen(now)
        self._back.update(minion for minion, each in questions.asking.items() if each.last)
        for minion in minions:
            questions.asking.setdefault(minion, Asking((), False, now, now))
        questions.asking = {minion: each for minion, each in questions.asking.items() if minion not in self._back}
        questions.probe(now, relay=False)
        return self._back.issuperset(minions)
