"""A job and its verdicts, as the ledger builds them and as commands and views read them.

Each field is a key of the job document, which docs/results.md describes. A field that has a default is left out of
the document while it holds that default. A field of type `object` holds whatever a minion or a caller sent.
"""

import datetime
from collections.abc import Iterator

from msgspec import UNSET, Struct, UnsetType, field
from msgspec.structs import replace

from saltext.reconcile.model.status import PASSING, Verdict


class Judged(Struct, frozen=True, omit_defaults=True):
    """Anything that has a status. `policy` names the rule that gave it, and is None where Salt's result stands."""

    status: str
    policy: str | None
    reason: str | None

    @property
    def passed(self) -> bool:
        return self.status in PASSING

    @property
    def notable(self) -> bool:
        return bool(self.policy) or self.status not in PASSING


class JudgedWithFlags(Judged, frozen=True):
    changed: bool
    reboot: bool

    @property
    def verdict(self) -> Verdict:
        return Verdict(self.status, self.policy, self.reason, self.changed, self.reboot)


class StateResult(Judged, frozen=True):
    """One state of a state run, or one call of a compound command."""

    id: str
    skipped: bool
    # It was judged as it ran, before the master saw it.
    judged_earlier: bool


class ChangedState(Struct, frozen=True):
    id: str
    state: str


class PastVerdict(Struct, frozen=True):
    status: str
    reason: str | None
    at: str


class Attempt(Struct, frozen=True):
    """One turn of one minion in a rollout."""

    jid: str
    status: str
    reason: str | None
    at: str
    # This is false if the job was held back, since the minion did not answer.
    sent: bool


class MinionResult(JudgedWithFlags, frozen=True, gc=False):
    """One minion's part in a job or a step. A step does not keep `retcode`, `revision` or `returned`."""

    raw_retcode: object
    retcode: object = UNSET
    revision: str | UnsetType | None = UNSET
    returned: float | UnsetType | None = UNSET
    results: list[StateResult] | None = None
    audit: JudgedWithFlags | None = None
    history: list[PastVerdict] | None = None
    applied: list[str] | None = None
    # This counts the attempts of each state whose own `retry` ran it more than once.
    retried: dict[str, int] | None = None
    # Only a rollout has these two.
    attempts: list[Attempt] | None = None
    check_jid: str | None = None
    within_budget: bool = False
    # The step's own options, such as `fail_minions`, allow it to fail.
    allowed: bool = False
    # A resume took this result from an earlier run.
    reused: bool = False
    # It is `busy` because the job stopped before its turn, and not because it holds a lock.
    not_reached: bool = False
    # It gave a step no return, and started again this many seconds after the job was sent.
    restarted_after: float | None = None
    value: object = field(default=UNSET, name="return")
    # Only reports load these two, which are the return and its `success` as Salt first gave them.
    raw_return: object = UNSET
    raw_success: object = None
    # A lookup sets this, and the `done` event does not have it.
    changed_states: list[ChangedState] | None = None
    # Whether the minion side worked for this return. A step does not keep it.
    minion_side: bool | UnsetType = UNSET

    @property
    def excused(self) -> bool:
        """Tell whether its failure does not count against its job or step."""
        return self.within_budget or self.allowed

    def value_or(self, default: object = None) -> object:
        """Give the minion's return, or `default` if the return was not loaded."""
        return default if self.value is UNSET else self.value


class Step(JudgedWithFlags, frozen=True):
    """One step of an orchestration."""

    id: str
    state: str
    name: str
    sls: str | None
    skipped: bool
    jids: list[str]
    minions: dict[str, MinionResult]
    # These are the steps of the orchestration that this step ran, if it ran one.
    steps: "list[Step]"
    # This is known once the orchestration has ended.
    ran: bool | None = None
    # A resume took its result from an earlier run.
    reused: bool = False
    # Only a step that started a job has the remaining fields.
    fail_minions: list[str] | None = None
    allow_fail: int | None = None
    expect_minions: bool | None = None
    statuses: list[str] | None = None
    started: float | None = None
    duration: float | None = None
    attempts: int | None = None
    audit: JudgedWithFlags | None = None
    overspent: list[str] | None = None


class RootCause(Struct, frozen=True):
    """A step that failed by itself, and the minions at fault."""

    step: str
    path: list[str]
    status: str
    minions: list[str]
    reason: str | None


class AuditedStep(Struct, frozen=True):
    """A step that would have gone another way with the audited rules in force."""

    id: str
    # This is `skipped` if it ran and would not have, and `set off` the other way round.
    effect: str
    # It has an `onfail` requisite.
    rollback: bool
    rules: list[str]


class Uncounted(Struct, frozen=True):
    """A return that is shown, and that counts for nothing."""

    minion: str
    status: str
    # This sender relayed it, and is not a known syndic. Without one, the job did not target the minion.
    relayed_by: str | None


class Wave(Struct, frozen=True):
    number: int
    status: str
    started: str | None
    summary: dict[str, int]
    minions: list[str]
    not_reached: int = 0


class Rollout(Struct, frozen=True):
    """How far a rollout has got."""

    jid: str
    # This is `running`, `catching up`, `finished`, `halted` or `cancelled`.
    state: str
    wave: int
    of: int
    detached: bool
    # These minions get the job if they come back in time.
    catch_up: list[str]
    catch_up_until: str | None
    # This says why it was halted or cancelled.
    reason: str | None


class Job(JudgedWithFlags, frozen=True):
    jid: str
    # This is a list for a compound command.
    fun: str | list[str]
    retcode: int
    root_cause: list[RootCause]
    settled: bool
    summary: dict[str, int]
    outstanding: list[str]
    args: object
    tgt: object
    tgt_type: object
    user: object
    schedule: object
    ssh: bool
    started: str
    notes: list[str]
    minions: dict[str, MinionResult]
    steps: list[Step]
    audit: Judged | None = None
    audit_steps: list[AuditedStep] | None = None
    # This holds a sentence for each budget that the job went over.
    overspent: list[str] | None = None
    uncounted: list[Uncounted] | None = None
    # This counts the minions that are `not_reached`, which `summary` has among the `busy`.
    not_reached: int = 0
    # These are the jids of the job that this one resumes or reruns, and of the last one that did so for this one.
    resumed_from: str | None = None
    resumed_as: str | None = None
    rollout: Rollout | None = None
    waves: list[Wave] | None = None
    # The job is a retry or a check of the rollout with this jid.
    part_of: str | None = None
    # A lookup sets this, and the `done` event does not have it.
    partial: bool | None = None
    reports: list[str] | None = None

    @property
    def function(self) -> str:
        return ",".join(self.fun) if isinstance(self.fun, list) else self.fun

    @property
    def start_time(self) -> float:
        return datetime.datetime.fromisoformat(self.started).timestamp()

    def with_notes(self, *notes: str) -> "Job":
        return replace(self, notes=[*self.notes, *notes])


def all_steps(steps: list[Step]) -> Iterator[Step]:
    """Yield each step, followed by the steps that are nested in it."""
    for step in steps:
        yield step
        yield from all_steps(step.steps)


def timestamp(at: float) -> str:
    return datetime.datetime.fromtimestamp(at, datetime.timezone.utc).isoformat(timespec="milliseconds")
