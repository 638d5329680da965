"""What `fleet`, `history`, `problems`, `ack` and `policies` answer. Each field is a key of that runner's document."""

from msgspec import Struct

from saltext.reconcile.model.job import timestamp
from saltext.reconcile.model.status import PASSING

STALE = "stale"
EXPIRY_NOTICE_DAYS = 7
# The most urgent kind and phase come first.
KINDS = ("failing", "silent", "flaky", "slower", "always_changing")
PHASES = ("regressed", "new", "ongoing", "waived", "fixed")


def timestamp_or_none(at: float | None) -> str | None:
    return timestamp(at) if at else None


class FleetMinion(Struct, frozen=True, gc=False):
    """A minion's last real run. `status` is None if it has had none."""

    status: str | None
    stale: bool
    jid: str | None
    last_run: str | None
    last_pass: str | None
    failing_since: str | None
    reason: str | None
    changed: bool
    reboot: bool
    # A later dry run found something to change.
    drift: bool
    # These are the ids of its open problems.
    problems: list[str]
    # The minion side worked in that run.
    minion_side: bool

    @property
    def failing(self) -> bool:
        return self.status is not None and self.status not in PASSING

    @property
    def counted_as(self) -> str:
        """A failure outranks being stale, and being stale outranks a pass."""
        return self.status if self.status and (self.failing or not self.stale) else STALE


class Ack(Struct, frozen=True):
    by: str
    reason: str
    at: str
    expires: str
    # These minions got the problem after it was acknowledged.
    uncovered: list[str]


class FleetProblem(Struct, frozen=True, kw_only=True):
    id: str
    kind: str
    phase: str
    # These two are None where a whole run failed, and for a silent minion.
    sls: str | None
    state_id: str | None
    reason: str | None
    # This line of the output says why it failed, where the reason does not.
    detail: str | None
    # These have it now. If it is fixed, they had it.
    minions: list[str]
    first_seen: str
    first_jid: str | None
    first_minion: str
    last_seen: str
    last_jid: str | None
    regressed: str | None
    fixed: str | None
    ack: Ack | None

    @property
    def acknowledged(self) -> bool:
        return self.ack is not None and not self.ack.uncovered

    @property
    def is_open(self) -> bool:
        return self.phase not in ("waived", "fixed")

    @property
    def needs_attention(self) -> bool:
        return self.kind in ("failing", "silent") and self.is_open and not self.acknowledged


class FleetDetails(Struct, frozen=True):
    """What the HTML page of a fleet shows besides its minions."""

    # These are the open ones.
    problems: list[FleetProblem] = []
    # This counts the highstates of each status by day, oldest first.
    days: dict[str, dict[str, int]] = {}
    # These are the Unix times and the statuses of each minion's last runs, oldest first.
    recent: dict[str, list[tuple[int, str]]] = {}


class Fleet(Struct, frozen=True, tag_field="kind", tag="fleet"):
    retcode: int
    # This says why it does not pass, or which budget lets it.
    reason: str | None
    at: str
    tgt: str
    # This is `highstate`, or a function with its arguments.
    runs: str
    max_age: float
    # This counts every minion of the target once, whichever of them `minions` lists.
    summary: dict[str, int]
    minions: dict[str, FleetMinion]
    notes: list[str]
    reports: list[str] = []
    details: FleetDetails | None = None


class Problems(Struct, frozen=True, tag_field="kind", tag="problems"):
    retcode: int
    since: str
    problems: list[FleetProblem]
    notes: list[str]


class Acknowledged(Struct, frozen=True, tag_field="kind", tag="ack"):
    problem: FleetProblem
    notes: list[str]
    retcode: int = 0


class PastResult(Struct, frozen=True):
    """A state that changed or did not pass. `sls`, `id` and `state` are None where a whole run failed."""

    at: str
    jid: str
    minion: str
    sls: str | None
    id: str | None
    state: str | None
    status: str
    reason: str | None
    # This is in milliseconds, as in Salt's own results.
    duration: int | None


class History(Struct, frozen=True, tag_field="kind", tag="history"):
    results: list[PastResult]
    # Older results fit too, and `limit` left them out.
    truncated: bool
    notes: list[str]
    retcode: int = 0


class Rebuild(Struct, frozen=True, tag_field="kind", tag="rebuild_history"):
    text: str = "The engine is reading the ledger again. reconcile.problems exits 5 until it is done."
    retcode: int = 0


class Waiver(Struct, frozen=True, kw_only=True):
    """A policy, a budget or a preset that is in a pillar."""

    name: str
    kind: str
    # This is `master` or `minion`: whose pillar it is in. `minions` names the minions.
    source: str
    minions: list[str] = []
    outcome: str | None = None
    mode: str = "enforce"
    reason: str | None = None
    owner: str | None = None
    ticket: str | None = None
    expires: str | None = None
    # This is 0 on its last day, and negative once it has expired.
    days_left: int | None = None
    hits: int = 0
    last_hit: str | None = None


class Waivers(Struct, frozen=True, tag_field="kind", tag="policies"):
    revision: str
    policies: list[Waiver]
    notes: list[str]
    retcode: int = 0
