"""What is known of a step while its orchestration runs, and the notes that the ledger keeps of it."""

from msgspec import Struct

from saltext.reconcile.model.job import JudgedWithFlags, MinionResult
from saltext.reconcile.model.status import Verdict

# Until the orchestration ends, the result that a step gives Salt carries its `StepResult` under this key.
# It travels there because a `parallel` step runs in another process.
DETAIL = "__reconcile_step__"
# The state of a step that a resume did not run again has this key, which holds the jid of the run that did.
REUSED = "__reused_from__"

# These kinds of notes say how far an orchestration got, even if its process was killed.
# `declared` lists each step's key and id. `nested` gives the jid of the orchestration that the step with a key ran.
DECLARED, BEGAN, ENDED, NESTED = "declared", "began", "ended", "nested"
# This holds the `Inputs` of a rollout, or of a `salt.state` step that passed on only some of its minions.
INPUTS = "inputs"
# This lists each `AuditedStep`.
AUDITED = "audited steps"
# A resume notes the earlier `jid` and its `start` on the new job, and a `Claim` on the earlier one.
RESUMES, CLAIM = "resumes", "resumed"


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
    key: str = ""
    reused: bool = False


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
    key: str = ""
    reused: bool = False


class Began(Struct, frozen=True, omit_defaults=True):
    """The body of a `began` note, which is written before Salt calls a step."""

    key: str
    id: str
    # This is a hash of its declaration.
    digest: str
    # It has an `onfail` requisite.
    rollback: bool = False
    gate: bool = False
    # It ran whole in a resume, since it or a step that it requires was declared differently.
    redeclared: bool = False


class Ended(JudgedWithFlags, frozen=True):
    """The body of an `ended` note. It passes exactly if the step did for its requisites."""

    key: str
    # It did its work: it was no dry run, no idle handler, and `unless` did not stop it.
    ran: bool
    # Its state had changes, which set off `onchanges`.
    has_changes: bool
    reused: bool = False


class Inputs(Struct, frozen=True):
    """What the minions that passed a step went by. It holds only keyed digests."""

    key: str
    saltenv: str | None
    pillarenv: str | None
    # These are the SLS names that ran, the top file if there was one, and the digest of each file that those lead to.
    sls: list[str]
    top: str | None
    files: dict[str, str]
    # For each minion, this holds the digest of each part of its pillar.
    pillars: dict[str, dict[str, str]]


class Claim(Struct, frozen=True):
    """The body of a `resumed` note. Of two resumes at once, only one can write it."""

    # This is the new orchestration, which the process `pid` of that master runs.
    jid: str
    master: str
    pid: int
    at: float
    # What was resumed is an orchestration that this job is nested in.
    nested: bool = False
