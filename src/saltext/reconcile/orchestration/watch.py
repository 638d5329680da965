"""What a step's own client saw: the jobs that it published, and their returns. The patches of the client fill it in.

Salt hands a step less: in batch mode no retcode and no jid, and nothing of minions that were skipped.
"""

import contextlib
import contextvars
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from saltext.reconcile.judge.silence import Silence
from saltext.reconcile.model.status import Verdict
from saltext.reconcile.model.targets import UNKNOWN_SYNDIC, may_match


@dataclass
class BatchRun:
    """What a caller learns of the batch run that it starts."""

    # Under `failhard`, this is called after each return in place of Salt's test of the retcode.
    should_stop: Callable[[], bool] | None = None
    # This tells whether a policy would wait for one of these minions to restart. If so, `pause` is called after each
    # minion, and does that.
    may_restart: Callable[[list[str]], bool] | None = None
    pause: Callable[[], None] | None = None
    # Batch mode pings its target first, and starts with those that answer.
    pinging: bool = False
    started: bool = False
    alive: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    no_key: list[str] = field(default_factory=list)
    jids: list[str] = field(default_factory=list)
    retcodes: dict[str, object] = field(default_factory=dict)
    # Minions that were sent the job, and that Salt has stopped waiting for.
    given_up: set[str] = field(default_factory=set)


@dataclass
class Watch:
    """The jobs with the function `fun` that one step published."""

    fun: str | None = None
    batch: BatchRun = field(default_factory=BatchRun)
    # The target of its latest job, that target's type, and whether syndics may know more minions.
    target: tuple[object, object] = None, None
    syndics: bool = False
    nodegroups: Mapping[str, object] | None = None
    jids: list[str] = field(default_factory=list)
    sent: set[str] = field(default_factory=set)
    no_key: set[str] = field(default_factory=set)
    # Each minion's return event, or for salt-ssh the same keys.
    returns: dict[str, Mapping[str, Any]] = field(default_factory=dict)
    # For minions that answered the client's last probe: whether they still had the job.
    probed: dict[str, bool] = field(default_factory=dict)
    # Hosts that salt-ssh could not reach, and why.
    unreachable: dict[str, Verdict] = field(default_factory=dict)
    # When a minion says that it does not have a job, this tells by jid and minion whether to go on waiting for it.
    may_be_queued: Callable[[str, str], bool] | None = None

    def targeted(self) -> set[str]:
        batch = self.batch
        return {*self.sent, *self.no_key, *self.unreachable, *batch.alive, *batch.skipped, *batch.no_key}

    def counts(self, event: Mapping[str, Any]) -> bool:
        """Tell whether a return is from a minion that the job may be meant for, and came by a known way."""
        targeted = event["id"] in self.sent or may_match(*self.target, event["id"], syndics=self.syndics)
        return targeted and UNKNOWN_SYNDIC not in event

    def silence(self, minion: str, waited: float) -> Verdict:
        """The verdict on a targeted minion that gave no return. Salt's probe waits `waited` seconds."""
        batch = self.batch
        if minion in self.unreachable:
            return self.unreachable[minion]
        if minion in batch.skipped:
            return Silence.NO_PING.verdict()
        if minion not in self.sent:
            return (Silence.BATCH_STOPPED if minion in batch.alive else Silence.NO_KEY).verdict()
        if batch.started and minion not in batch.given_up:
            return Silence.BATCH_ENDED_FIRST.verdict()
        return (Silence.JOB_GONE if self.probed.get(minion) is False else Silence.NO_ANSWER).verdict(f"{waited:g}")


CURRENT: contextvars.ContextVar[Watch | None] = contextvars.ContextVar("reconcile_watch", default=None)


@contextlib.contextmanager
def watching(watch: Watch) -> Iterator[None]:
    """Each step has its own context, so orchestrations that run at once never see each other's jobs."""
    token = CURRENT.set(watch)
    try:
        yield
    finally:
        CURRENT.reset(token)
