"""Builds an orchestration's steps from the ledger's notes, and finds the steps that made it fail."""

from collections.abc import Callable, Mapping
from typing import Any

from msgspec.structs import replace

from saltext.reconcile.ledger.records import RecordedJob, known_fields
from saltext.reconcile.model.document import read_document
from saltext.reconcile.model.job import AuditedStep, JudgedWithFlags, MinionResult, RootCause, Step
from saltext.reconcile.model.step_records import AUDITED, NESTED

LoadJob = Callable[[str], RecordedJob | None]
_MAX_NESTING = 8


def build_steps(recorded: RecordedJob, load: LoadJob | None, depth: int = 0) -> list[Step]:
    """A step is noted each time it is tried, and the whole list is noted once more when the run has ended."""
    tried: dict[str, dict[str, Any]] = {}
    for _, step in recorded.noted("step"):
        earlier = tried.get(step["tag"], {})
        attempts = earlier.get("attempts", 0) + 1
        tried[step["tag"]] = {**earlier, **step, "jids": earlier.get("jids", []) + step["jids"], "attempts": attempts}
    final = next((body for _, body in recorded.noted("steps")), None)
    entered = {body["jid"] for _, body in recorded.noted(NESTED)}
    steps = []
    for ended in tried.values() if final is None else final:
        last_try = tried.get(ended["tag"], {})
        # The run ended before it collected a parallel step, so the step's own note knows better.
        step = {**ended, **last_try} if ended.get("unawaited") else {**last_try, **ended}
        runs_a_runner = step["state"] == "salt.runner" and step.get("jids") and depth < _MAX_NESTING
        nested = load(step["jids"][-1]) if load and runs_a_runner else None
        inner = build_steps(nested, load, depth + 1) if nested else []
        # A reused orchestration that has gates is entered again, and then says itself which steps it reused.
        is_earlier = step.get("reused") and nested and nested.jid not in entered
        steps.append(_step(step, _reused(inner) if is_earlier else inner))
    return steps


def _reused(steps: list[Step]) -> list[Step]:
    return [replace(step, reused=step.reused or bool(step.ran), steps=_reused(step.steps)) for step in steps]


def audited_steps(recorded: RecordedJob) -> list[AuditedStep]:
    noted = recorded.noted(AUDITED) if recorded.ran_on_master else ()
    return [read_document(step, AuditedStep) for _, steps in noted for step in steps]


def noted_jid(recorded: RecordedJob, kind: str) -> str | None:
    """Give the jid that the last note of this kind names."""
    return next((body["jid"] for _, body in reversed(recorded.noted(kind))), None)


def _step(stored: Mapping[str, Any], nested: list[Step]) -> Step:
    """What is stored is not validated, so that an odd value in it cannot hide the job."""
    fields = {"jids": [], "skipped": False, "sls": None, **known_fields(stored, Step.__struct_fields__)}
    fields["minions"] = {
        str(minion): MinionResult(**known_fields({"raw_retcode": None, **entry}, MinionResult.__struct_fields__))
        for minion, entry in stored.get("minions", {}).items()
    }
    fields["audit"] = JudgedWithFlags(**stored["audit"]) if "audit" in stored else None
    fields.update(steps=nested, overspent=stored.get("overspent") or None)
    return Step(**fields)


def root_causes(steps: list[Step], path: tuple[str, ...] = ()) -> list[RootCause]:
    """List the steps that failed by themselves. Of nested steps, the innermost is the cause."""
    causes = []
    for step in steps:
        if not (step.passed or step.skipped):
            at_fault = sorted(minion for minion, each in step.minions.items() if not (each.passed or each.excused))
            own = RootCause(step.id, [*path, step.id], step.status, at_fault, step.reason)
            causes += root_causes(step.steps, (*path, step.id)) or [own]
    return causes
