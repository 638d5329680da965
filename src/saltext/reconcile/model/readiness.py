"""What `readiness` answers. Each field is a key of its document."""

from msgspec import Struct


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


class TurnedStep(Struct, frozen=True):
    jid: str
    title: str
    step: str
    # It has an `onfail` requisite.
    rollback: bool


class RuleReadiness(Struct, frozen=True):
    rule: str
    # This has the full length of each list below, and under `unchanged` the jobs that would have ended as they did.
    counts: dict[str, int]
    turn_red: list[TurnedJob]
    turn_green: list[TurnedJob]
    steps_skipped: list[TurnedStep]
    steps_set_off: list[TurnedStep]


class Readiness(Struct, frozen=True):
    # No job that passed would have failed.
    ready: bool
    mode: str
    since: str
    # This counts the `jobs` since then, and each job or step that would have changed, once.
    summary: dict[str, int]
    rules: list[RuleReadiness]
    notes: list[str]
    retcode: int
