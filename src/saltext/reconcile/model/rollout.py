"""A rollout's plan, the facts that are recorded as it goes on, and how far they say it has got."""

import enum
import itertools
from collections.abc import Iterable
from typing import Any, NamedTuple

from msgspec import Struct

from saltext.reconcile.model.status import PASSING, Verdict
from saltext.reconcile.model.targets import is_by_id

_MAX_BACKOFF = 3600


class Work(Struct, frozen=True):
    """What to publish. It may hold secrets, so the ledger does not get it."""

    tgt: Any
    fun: Any
    args: list[Any]
    tgt_type: str = "glob"
    # These are further keywords of the publication, such as `ret` and `metadata`.
    extra: dict[str, Any] = {}
    check_args: list[Any] = []
    user: str = ""
    # The user came in over the network, and must be among the `api_users`.
    remote: bool = False
    # This separates the levels of a grain or pillar in `tgt`.
    delimiter: str = ":"


class Pace(Struct, frozen=True, omit_defaults=True):
    """How a job is to be sent. With the defaults it goes once, to every minion at the same time."""

    # These are cumulative sizes, each a number or a share.
    waves: tuple[str, ...] = ()
    wave_wait: float = 0
    check: str | None = None
    batch: str | None = None
    batch_wait: float = 0
    failhard: bool = False
    retry: tuple[str, ...] = ()
    attempts: int = 1
    retry_wait: float = 0
    catch_up: float = 0
    detach: bool = False
    fail_on: tuple[str, ...] = ()
    # This holds `failed` and `missing`, where the caller gave them.
    budget: dict[str, int | str] = {}

    @property
    def halts(self) -> bool:
        return bool(self.waves or self.check)


class Plan(Struct, frozen=True):
    """What is known of a rollout when it starts. The ledger keeps it, so it holds no arguments."""

    pace: Pace
    started: float
    waves: list[list[str]]
    # These minions did not answer the ping that came first, if one did.
    skipped: list[str] = []
    # This many minions may work at a time.
    places: int | None = None
    # A rerun or a resume goes on from the jobs with these jids, of which the first started at the time `first`.
    earlier: list[str] = []
    first: float | None = None
    # These are the times of the gaps in the master's records that do not concern it, since they came before it.
    known_gaps: list[float] | None = None
    # An earlier job was sent to these minions, so none of them can give way to another canary.
    sent_before: list[str] = []

    @property
    def catch_up_until(self) -> float:
        return self.started + self.pace.catch_up

    @property
    def asked_at(self) -> float:
        """Give the time when the user first asked for this work. Whatever started later is newer work."""
        return self.first or self.started


class Order(Struct, frozen=True):
    """All that is needed to send a job in turns."""

    jid: str
    work: Work
    plan: Plan
    # These are the `key_stamps` of its minions when it began.
    keys: dict[str, str]

    @property
    def probes_first(self) -> bool:
        """Tell whether a minion must answer a probe before each send to it."""
        pace, by_id = self.plan.pace, is_by_id(self.work.tgt, self.work.tgt_type)
        return bool(pace.catch_up or "offline" in pace.retry or self.plan.earlier or not by_id)

    def longest_pause(self, window: float) -> float:
        """The job tracker takes a batch run that sends nothing for much longer than this to have stopped."""
        return self.plan.pace.batch_wait + window * self.probes_first


class Kind(enum.Enum):
    WAVE = "wave"
    # These two are recorded before the job is published.
    SENT = "sent"
    CAUGHT_UP = "caught up"
    # It was the minions' turn, and they could not be sent the job.
    NOT_SENT = "not sent"
    # The master never published the send that was recorded last, so it does not count as an attempt.
    UNPUBLISHED = "unpublished"
    # They could not be the canary, and have moved to the last wave.
    DEFERRED = "deferred"
    # A resume keeps what they did in the earlier job with this jid.
    INHERITED = "inherited"
    # Their last attempt ended without a return, and the job tracker was not following it.
    OFFLINE = "offline"
    LOST = "lost"
    # They will not be sent the job again.
    DROPPED = "dropped"
    CHECK_SENT = "check sent"
    CHECK_PASSED = "check passed"
    CHECK_FAILED = "check failed"
    # Only stored rollouts have this. It says that the master was started again.
    RESTARTED = "restarted"
    HALTED = "halted"
    CANCELLED = "cancelled"
    # Every wave is through, and only catch-up may be left.
    SETTLED = "settled"
    ENDED = "ended"


class Fact(Struct, frozen=True, omit_defaults=True):
    kind: Kind
    at: float
    minions: tuple[str, ...] = ()
    jid: str = ""
    reason: str = ""


class Try(NamedTuple):
    """One attempt on one minion."""

    jid: str
    at: float
    sent: bool = True
    # This counts the attempts so far, starting anew with each catch-up.
    number: int = 1
    silence: Verdict | None = None
    silent_at: float = 0
    inherited: bool = False


class Due(enum.Enum):
    """What a minion that has a verdict is still to get."""

    RETRY = enum.auto()
    CATCH_UP = enum.auto()
    CHECK = enum.auto()


class Progress:
    def __init__(self, plan: Plan, facts: Iterable[Fact] = ()) -> None:
        self.plan = plan
        self.facts: list[Fact] = []
        self.waves = plan.waves
        self.deferred: set[str] = set()
        self.wave_starts: list[float] = []
        self.tries: dict[str, tuple[Try, ...]] = {}
        # These are the Salt jids of the work.
        self.jids: set[str] = set()
        self.dropped: dict[str, str] = {}
        self.check_jids: dict[str, str] = {}
        # This says why each minion failed the check, and is empty for one that passed.
        self.checked: dict[str, str] = {}
        self.stop: Fact | None = None
        self.settled = self.ended = False
        for fact in facts:
            self.add(fact)

    def add(self, fact: Fact) -> None:
        self.facts.append(fact)
        kind, minions = fact.kind, fact.minions
        if kind is Kind.WAVE:
            self.wave_starts.append(fact.at)
        elif kind in (Kind.SENT, Kind.CAUGHT_UP, Kind.NOT_SENT, Kind.INHERITED):
            self._add_tries(fact)
        elif kind is Kind.UNPUBLISHED:
            for minion in self.tries.keys() & minions:
                if earlier_tries := self.tries.pop(minion)[:-1]:
                    self.tries[minion] = earlier_tries
        elif kind is Kind.DEFERRED:
            self.deferred.update(minions)
            self.waves = self._without_deferred()
        elif kind in (Kind.OFFLINE, Kind.LOST):
            for minion in self.tries.keys() & minions:
                *earlier, last = self.tries[minion]
                silence = Verdict(kind.value, reason=fact.reason)
                self.tries[minion] = (*earlier, last._replace(silence=silence, silent_at=fact.at))
        elif kind is Kind.DROPPED:
            self.dropped |= dict.fromkeys(minions, fact.reason)
        elif kind is Kind.CHECK_SENT:
            self.check_jids |= dict.fromkeys(minions, fact.jid)
        elif kind in (Kind.CHECK_PASSED, Kind.CHECK_FAILED):
            self.checked |= dict.fromkeys(minions, fact.reason)
        elif kind in (Kind.HALTED, Kind.CANCELLED):
            self.stop, self.settled, self.ended = self.stop or fact, True, True
        elif kind in (Kind.SETTLED, Kind.ENDED):
            self.settled, self.ended = True, self.ended or kind is Kind.ENDED

    def _without_deferred(self) -> list[list[str]]:
        """Move the deferred minions to the last wave. The next minions in line take their places."""
        minions = [minion for wave in self.plan.waves for minion in wave]
        in_line = [minion for minion in minions if minion not in self.deferred]
        sizes = [len(wave) for wave in self.plan.waves]
        return cut_into_waves(
            [*in_line, *(minion for minion in minions if minion in self.deferred)], sizes, len(in_line)
        )

    @property
    def wave(self) -> list[str]:
        """List the minions of the wave that started last."""
        return self.waves[min(max(len(self.wave_starts), 1), len(self.waves)) - 1]

    def is_inherited(self, minion: str) -> bool:
        return minion in self.tries and self.tries[minion][-1].inherited

    def never_tried(self) -> list[str]:
        return [minion for wave in self.waves for minion in wave if minion not in self.tries]

    def _add_tries(self, fact: Fact) -> None:
        self.jids.add(fact.jid)
        new = Try(fact.jid, fact.at, inherited=fact.kind is Kind.INHERITED)
        if fact.kind is Kind.NOT_SENT:
            new = new._replace(sent=False, silence=Verdict("offline", reason=fact.reason), silent_at=fact.at)
        only = (new,)
        for minion in fact.minions:
            if earlier := self.tries.get(minion):
                number = 1 if fact.kind is Kind.CAUGHT_UP else earlier[-1].number + 1
                self.tries[minion] = (*earlier, new._replace(number=number))
            else:
                self.tries[minion] = only

    def due(self, minion: str, status: str) -> Due | None:
        """Say what follows for a minion whose last attempt has this status."""
        pace = self.plan.pace
        if self.ended:
            return None
        if status in PASSING:
            return Due.CHECK if pace.check and minion not in self.checked else None
        if minion in self.dropped or minion in self.checked:
            return None
        if status in pace.retry and self.tries[minion][-1].number < pace.attempts:
            return Due.RETRY
        return Due.CATCH_UP if status == "offline" and pace.catch_up else None

    def backoff(self, minion: str) -> float:
        """Give the pause before the minion's next retry. It doubles with each, up to an hour."""
        wait, made = self.plan.pace.retry_wait, self.tries[minion][-1].number
        return float(min(wait * 2 ** min(made - 1, 32), max(wait, _MAX_BACKOFF)))


def cut_into_waves(minions: list[str], sizes: list[int], last_from: int | None = None) -> list[list[str]]:
    """Fill waves of these sizes in turn. The last takes the rest, and every minion from the position `last_from` on."""
    limit = len(minions) if last_from is None else last_from
    ends = [0, *(min(end, limit) for end in itertools.accumulate(sizes[:-1])), len(minions)]
    return [minions[start:end] for start, end in itertools.pairwise(ends) if end > start] or [[]]
