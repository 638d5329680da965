"""What the runners answer when they do not show a job. Each field is a key of that runner's document."""

from msgspec import Struct, field

from saltext.reconcile.model.job import Judged, Rollout


class ListedJob(Struct, frozen=True, omit_defaults=True):
    jid: str
    fun: str
    status: str
    settled: bool
    started: str
    rollout: Rollout | None = None


class JobList(Struct, frozen=True):
    jobs: list[ListedJob]
    notes: list[str]
    retcode: int = 0
    # More jobs fit than `limit` allows.
    truncated: bool = False


class Cancellation(Struct, frozen=True):
    jid: str
    # This is false if the rollout had ended before.
    cancelled: bool
    retcode: int
    never_sent: list[str]
    still_working: list[str]
    notes: list[str]


class Report(Struct, frozen=True, omit_defaults=True):
    jid: str
    status: str
    format: str
    retcode: int
    text: str | None = None
    written: str | None = None


class Migration(Struct, frozen=True):
    # This counts the `jobs` and the `verdicts` that were copied.
    migrated: dict[str, int]
    notes: list[str]
    retcode: int = 0


class Upgrade(Struct, frozen=True):
    upgraded: bool
    format: int
    notes: list[str]
    retcode: int = 0


class EngineStatus(Struct, frozen=True):
    running: bool
    pid: int | None
    started: str | None


class RuleHits(Struct, frozen=True):
    count: int
    last: str | None


class RefusedPillar(Struct, frozen=True):
    # This is None for the master's own pillar.
    minion: str | None
    problems: list[str]
    at: float
    # Policies from an earlier pillar are stored, and stay in force.
    last_good: bool


class PolicyStatus(Struct, frozen=True):
    revision: str
    count: int
    presets: list[str]
    budgets: list[str]
    hits: dict[str, RuleHits]
    refused: list[RefusedPillar]


class LedgerStatus(Struct, frozen=True):
    path: str
    # This is the address of the PostgreSQL ledger, without its password.
    shared: str | None
    format: int
    bytes: int
    journal_bytes: int
    unshipped: int
    unrecorded: int
    last_return: str | None
    # The engine has yet to convert some of what an older format stored.
    converting: bool = False
    max_bytes: int | None = None
    # To stay within `max_bytes`, the returns and then the jobs from before these times were removed.
    returns_shed_before: str | None = None
    jobs_shed_before: str | None = None


class MasterStatus(Struct, frozen=True):
    revision: str
    seen: str | None


class MinionSideStatus(Struct, frozen=True):
    target: str
    # These count the accepted minions in the target that have the minion side, and that lack it.
    have: int
    lack: int
    # These are the first of those that lack it.
    lacking: list[str]


class Status(Struct, frozen=True):
    healthy: bool
    retcode: int
    problems: list[str]
    # These leave it healthy.
    warnings: list[str]
    version: str
    mode: str
    engine: EngineStatus
    policies: PolicyStatus
    ledger: LedgerStatus
    verdicts: dict[str, int]
    masters: dict[str, MasterStatus]
    patches: dict[str, str] = field(name="seams")
    # These are this master's rollouts that are under way, or wait to catch minions up.
    rollouts: list[Rollout] = []
    # This is None without the option `minion_side`.
    minion_side: MinionSideStatus | None = None


class Refresh(Struct, frozen=True):
    refreshed: bool
    retcode: int
    problems: list[str]
    notes: list[str]
    revision: str
    minions_read: int
    minions_skipped: list[str]


class Miss(Struct, frozen=True):
    """One reason why a rule did not decide a result."""

    key: str
    text: str
    wanted: object = None
    actual: object = None


class NearMiss(Struct, frozen=True):
    rule: str
    origin: str
    outcome: str
    misses: list[Miss]


class ExplainedResult(Judged, frozen=True):
    result: str
    salt_said: str | None
    exit_code: int | None
    notes: list[str]
    near_misses: list[NearMiss]


class ExplainedMinion(Judged, frozen=True):
    # These other minions have the same verdict.
    alike: list[str]
    revision: str | None
    results: list[ExplainedResult]
    notes: list[str]


class ExplainedBudget(Struct, frozen=True):
    budget: str
    holds: bool
    reason: str


class Explained(Judged, frozen=True):
    """The fields that the explanations of a job and of a step share."""

    minions: dict[str, ExplainedMinion]
    steps: "list[ExplainedStep]"
    budgets: list[ExplainedBudget]
    notes: list[str]


class ExplainedStep(Explained, frozen=True):
    id: str
    state: str
    jids: list[str]
    results: list[ExplainedResult]


class Explanation(Explained, frozen=True, tag_field="kind", tag="explain"):
    jid: str
    fun: str
    retcode: int


class Problem(Struct, frozen=True):
    """An error or a warning about a set of policies. Its message gives the cause and the fix."""

    kind: str
    message: str
    file: str | None = None
    line: int | None = None
    # This names a policy or a budget.
    policy: str | None = None
    key: str | None = None

    def describe(self, severity: str | None = None) -> str:
        place = f"{self.file}:{self.line}" if self.line else self.file
        return ": ".join(filter(None, (place, severity, self.policy, self.key, self.message)))


class Check(Struct, frozen=True, tag_field="kind", tag="check"):
    retcode: int
    files: list[str]
    revision: str | None
    counts: dict[str, int]
    errors: list[Problem]
    warnings: list[Problem]
    notes: list[str]


class Sample(Struct, frozen=True):
    jid: str
    minion: str | None


class Change(Struct, frozen=True):
    """A group of recorded verdicts that other policies would change in the same way."""

    scope: str
    what: str
    was: str
    was_policy: str | None
    was_reason: str | None
    becomes: str
    policy: str | None
    reason: str | None
    reboot: bool
    count: int
    samples: list[Sample]


class NotReplayed(Struct, frozen=True):
    cause: str
    count: int
    reason: str


class Replay(Struct, frozen=True, tag_field="kind", tag="replay"):
    revision: str
    since: str | None
    jobs: int
    replayed: int
    totals: dict[str, int]
    red_to_green: list[Change]
    green_to_red: list[Change]
    other: list[Change]
    not_replayed: list[NotReplayed]
    notes: list[str]
    retcode: int = 0


class Refusal(Struct, frozen=True):
    result: str
    reason: str
    minions: list[str]


class Suggestion(Struct, frozen=True, tag_field="kind", tag="suggest"):
    retcode: int
    jid: str
    text: str
    policies: dict[str, object]
    presets: list[str]
    refused: list[Refusal]
    contracts: dict[str, object] = {}
