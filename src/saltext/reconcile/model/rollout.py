"""A rollout's plan, the facts that are recorded as it goes on, and how far they say it has got."""

import enum
from collections.abc import Iterable
from typing import Any, NamedTuple

from msgspec import Struct

from saltext.reconcile.model.status import PASSING, Verdict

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

    @property
    def catch_up_until(self) -> float:
        return self.started + self.pace.catch_up


class Kind(enum.Enum):
    WAVE = "wave"
    # These two are recorded before the job is published.
    SENT = "sent"
    CAUGHT_UP = "caught up"
    # It was the minions' turn, and they could not be sent the job.
    NOT_SENT = "not sent"
    # Their last attempt ended without a return, and the job tracker was not following it.
    OFFLINE = "offline"
    LOST = "lost"
    # They will not be sent the job again.
    DROPPED = "dropped"
    CHECK_SENT = "check sent"
    CHECK_PASSED = "check passed"
    CHECK_FAILED = "check failed"
    # The master was started again at this time.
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


class Due(enum.Enum):
    """What a minion that has a verdict is still to get."""

    RETRY = enum.auto()
    CATCH_UP = enum.auto()
    CHECK = enum.auto()


class Progress:
    def __init__(self, plan: Plan, facts: Iterable[Fact] = ()) -> None:
        self.plan = plan
        self.facts: list[Fact] = []
        self.wave_starts: list[float] = []
        self.tries: dict[str, tuple[Try, ...]] = {}
        # These are the Salt jids of the work.
        self.jids: set[str] = set()
        self.dropped: dict[str, str] = {}
        self.check_jids: dict[str, str] = {}
        # This says why each minion failed the check, and is empty for one that passed.
        self.checked: dict[str, str] = {}
        self.restarts: list[float] = []
        self.stop: Fact | None = None
        self.settled = self.ended = False
        for fact in facts:
            self.add(fact)

    def add(self, fact: Fact) -> None:
        self.facts.append(fact)
        kind, minions = fact.kind, fact.minions
        if kind is Kind.WAVE:
            self.wave_starts.append(fact.at)
        elif kind in (Kind.SENT, Kind.CAUGHT_UP, Kind.NOT_SENT):
            self._add_tries(fact)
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
        elif kind is Kind.RESTARTED:
            self.restarts.append(fact.at)
        elif kind in (Kind.HALTED, Kind.CANCELLED):
            self.stop, self.settled, self.ended = self.stop or fact, True, True
        else:
            self.settled, self.ended = True, self.ended or kind is Kind.ENDED

    def _add_tries(self, fact: Fact) -> None:
        self.jids.add(fact.jid)
        new = Try(fact.jid, fact.at)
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
