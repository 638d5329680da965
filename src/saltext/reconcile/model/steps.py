"""What is known of a step while its orchestration runs, and the notes that the ledger keeps of it."""

from msgspec import Struct

from saltext.reconcile.model.job import JudgedWithFlags, MinionResult
from saltext.reconcile.model.status import Verdict

# Until the orchestration ends, the result that a step gives Salt carries its `StepResult` under this key.
# It travels there because a `parallel` step runs in another process.
DETAIL = "__reconcile_step__"


class StepResult(Struct, frozen=True):
    """The verdict on a step that started a job, and on each of its minions."""

    verdict: Verdict
    minions: dict[str, MinionResult]
    overspent: tuple[str, ...]
    # For each minion that failed, these are the ids of the steps that could rescue it, with the verdict each gives.
    rescues: dict[str, tuple[tuple[str, Verdict], ...]]
    dry_run: bool
    statuses: list[str]
    # This is the result with the audited rules in force, if there are any.
    audit: "StepResult | None" = None


class StepNote(JudgedWithFlags, frozen=True, kw_only=True):
    """The body of a `step` note, which is written after each try of a step that started a job."""

    tag: str
    state: str
    id: str
    name: str
    sls: str | None
    fail_minions: list[str]
    allow_fail: int
    expect_minions: bool
    jids: list[str]
    minions: dict[str, MinionResult]
    statuses: list[str]
    overspent: tuple[str, ...]
    started: float
    duration: float
    audit: JudgedWithFlags | None = None


class EndedStep(JudgedWithFlags, frozen=True):
    """One item of the `steps` note, which lists every step when the orchestration has ended."""

    tag: str
    state: str | None
    id: str | None
    name: str | None
    sls: str | None
    skipped: bool
    ran: bool
    # It is a `parallel` step, and the run ended without collecting its result.
    unawaited: bool = False
