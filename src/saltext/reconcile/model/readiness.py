"""What `readiness` answers. Each field is a key of its document."""

from msgspec import Struct

# This is the `mode` of a master that runs no engine.
TRIAL = "trial"


class TurnedJob(Struct, frozen=True):
    jid: str
    fun: str
    # This is the function, its arguments and its target, in brief.
    title: str
    started: str
    status: str
    would_be: str
    reason: str | None
    # The rule turns the results of these minions.
    minions: list[str]
    # It turns red as a `failed` policy means it to, or by a rule that `accept` names.
    asked_for: bool = False


class TurnedStep(Struct, frozen=True):
    jid: str
    title: str
    step: str
    # It has an `onfail` requisite.
    rollback: bool


class RuleReadiness(Struct, frozen=True):
    rule: str
    # This has the full length of each list below, and under `unchanged` the jobs that would have ended as they did.
    # If any of those that turn red are `asked_for`, it counts them too.
    counts: dict[str, int]
    turn_red: list[TurnedJob]
    turn_green: list[TurnedJob]
    steps_skipped: list[TurnedStep]
    steps_set_off: list[TurnedStep]


class FittingPreset(Struct, frozen=True):
    """A preset that is not turned on, and that knows a command which was run."""

    preset: str
    # These count the results of its commands, and those that it would turn.
    results: int
    turn_green: int
    turn_red: int
    # This is one of the commands, and its job.
    command: str
    jid: str


class Readiness(Struct, frozen=True):
    # No job that passed would have failed, unless that was asked for.
    ready: bool
    mode: str
    since: str
    # This counts the `jobs` since then, and each job or step that would have changed, once.
    # Each job that turns red is either `asked_for` or among the `surprises`. A trial also counts the `returns`.
    summary: dict[str, int]
    rules: list[RuleReadiness]
    notes: list[str]
    retcode: int
    # Only a trial looks for these.
    presets: list[FittingPreset] = []
