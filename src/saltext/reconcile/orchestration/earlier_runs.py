"""Reads how far an orchestration got, over all the runs that led up to it, so that it can be resumed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from saltext.reconcile.ledger.records import RecordedJob
from saltext.reconcile.master import digests
from saltext.reconcile.model.document import read_document
from saltext.reconcile.model.job import MinionResult
from saltext.reconcile.model.step_records import (
    BEGAN,
    DECLARED,
    ENDED,
    INPUTS,
    NESTED,
    RESUMES,
    Began,
    Ended,
    Inputs,
    StepNote,
)
from saltext.reconcile.sending.earlier_sends import claims_on
from saltext.reconcile.storage.lookup import Lookup

Path = tuple[str, ...]


@dataclass(frozen=True)
class PastStep:
    """The last time that Salt called a step and it was not reused."""

    began: Began
    # This is the run that called it. Runs are numbered from 0, and each resume adds 1.
    jid: str
    run: int
    # This is None if the run ended while the step was still going.
    ended: Ended | None
    # These are the jobs that it started, and each minion's verdict in its last try.
    jids: list[str] = field(default_factory=list)
    minions: dict[str, MinionResult] = field(default_factory=dict)
    nested: "EarlierRuns | None" = None
    # A `salt.runner` step called this runner.
    runner: str | None = None
    inputs: Inputs | None = None

    @property
    def passed(self) -> bool:
        return self.ended is not None and self.ended.passed


@dataclass(frozen=True)
class EarlierRuns:
    # This is the latest run.
    jid: str
    run: int = 0
    # These are by key.
    steps: dict[str, PastStep] = field(default_factory=dict)
    # This gives the id of every step that is known, by key and in run order. Those never reached come last.
    ids: dict[str, str] = field(default_factory=dict)
    # The ledger no longer has these earlier runs.
    lost: tuple[str, ...] = ()
    # The caller asked to run everything from this step on again.
    start: Path = ()
    # These are the jids of all the runs, and of every job that their steps started.
    own_jids: frozenset[str] = frozenset()
    # The first run started at this time. Whatever else started later is newer work.
    asked_at: float = 0
    # This is the number of the last run that had `force=True`, and so accepted what was wrong with those before it.
    forced_run: int = 0

    def passed_steps(self, above: Path = ()) -> Iterator[tuple[Path, PastStep]]:
        """Yield each step that ran and passed. Nested steps stand in place of the step that ran them."""
        for step in self.steps.values():
            if step.nested:
                yield from step.nested.passed_steps((*above, step.began.id))
            elif step.passed and not step.began.rollback:
                yield (*above, step.began.id), step

    def paths(self, above: Path = ()) -> Iterator[Path]:
        """Yield the ids that lead to each step, nested ones too."""
        for key, step_id in self.ids.items():
            yield (*above, step_id)
            if (step := self.steps.get(key)) and step.nested:
                yield from step.nested.paths((*above, step_id))

    def has_gate(self) -> bool:
        return any(step.began.gate or (step.nested and step.nested.has_gate()) for step in self.steps.values())

    def starting_at(self, path: Sequence[str]) -> "EarlierRuns":
        """Forget the step that `path` leads to, and every step that came after it."""
        keys = list(self.ids)
        first = next((at for at, key in enumerate(keys) if path and self.ids[key] == path[0]), None)
        if first is None:
            return self
        steps = {key: self.steps[key] for key in keys[:first] if key in self.steps}
        if path[1:] and (step := self.steps.get(keys[first])) and step.nested:
            steps[keys[first]] = replace(step, nested=step.nested.starting_at(path[1:]))
        return replace(self, steps=steps, start=tuple(path))


def _on_steps(lookup: Lookup, recorded: RecordedJob, kind: str) -> Iterator[dict[str, Any]]:
    """Yield what the notes of this kind say of each step. Release 0.2.0 stored hashes without keying them."""
    for _, body in recorded.noted(kind):
        for each in body if isinstance(body, list) else [body]:
            plain = (name for name in ("key", "digest") if each.get(name) and ":" not in each[name])
            yield {**each, **{name: digests.digest(lookup.config, each[name]) for name in plain}}


def read_progress(lookup: Lookup, recorded: RecordedJob) -> EarlierRuns:
    before = EarlierRuns(recorded.jid, -1)
    for _, resumes in recorded.noted(RESUMES):
        earlier = lookup.reader.job(resumes["jid"])
        before = read_progress(lookup, earlier) if earlier else replace(before, lost=(resumes["jid"],))
        before = before.starting_at(resumes["start"])
        before = replace(before, forced_run=before.run + 1) if resumes.get("forced") else before
    called = [read_document(body, Began) for body in _on_steps(lookup, recorded, BEGAN)]
    steps, own_jids = dict(before.steps), {recorded.jid, *before.own_jids}
    for step in _called_steps(lookup, recorded, called, before.run + 1):
        steps[step.began.key] = _with_earlier_work(step, steps.get(step.began.key))
        own_jids.update(step.jids, step.nested.own_jids if step.nested else ())
    declared = {each["key"]: each["id"] for each in _on_steps(lookup, recorded, DECLARED)}
    in_order = {each["key"]: each["id"] for each in _on_steps(lookup, recorded, "steps") if each.get("key")}
    ids = _merged(before.ids, in_order, {each.key: each.id for each in called})
    before = replace(before, own_jids=frozenset(own_jids), asked_at=before.asked_at or recorded.started)
    return replace(before, jid=recorded.jid, run=before.run + 1, steps=steps, ids={**ids, **declared}, start=())


def _called_steps(lookup: Lookup, recorded: RecordedJob, called: list[Began], run: int) -> Iterator[PastStep]:
    """Yield the steps that one run called, and did not reuse."""
    ended = {body["key"]: read_document(body, Ended) for body in _on_steps(lookup, recorded, ENDED)}
    nested = {body["key"]: body["jid"] for body in _on_steps(lookup, recorded, NESTED)}
    inputs = {body["key"]: read_document(body, Inputs) for body in _on_steps(lookup, recorded, INPUTS)}
    tries: dict[str, list[StepNote]] = {}
    for body in _on_steps(lookup, recorded, "step"):
        tried = read_document(body, StepNote)
        tries.setdefault(tried.key, []).append(tried)
    for began in called:
        key, own = began.key, tries.get(began.key, [])
        if key not in ended or not ended[key].reused:
            yield PastStep(
                began,
                recorded.jid,
                run,
                ended.get(key),
                [jid for each in own for jid in each.jids],
                own[-1].minions if own else {},
                _nested_runs(lookup, nested[key]) if key in nested else None,
                own[-1].name if own and own[-1].state == "salt.runner" else None,
                inputs.get(key),
            )


def _nested_runs(lookup: Lookup, jid: str) -> EarlierRuns:
    """A nested orchestration that someone resumed by itself goes on from where that got to."""
    load = lookup.reader.job
    if (inner := load(jid)) is None:
        return EarlierRuns(jid, lost=(jid,))
    while later := [job for claim in claims_on(inner) if not claim.nested and (job := load(claim.jid))]:
        inner = later[-1]
    return read_progress(lookup, inner)


def _with_earlier_work(step: PastStep, earlier: PastStep | None) -> PastStep:
    """If a step failed before it started a job, what its minions or its nested steps had done still stands."""
    if earlier is None or step.passed or step.minions or step.nested:
        return step
    stands = step if step.began.redeclared else earlier
    return replace(step, jids=stands.jids, minions=stands.minions, nested=earlier.nested, inputs=stands.inputs)


def _merged(*orders: dict[str, str]) -> dict[str, str]:
    """Join lists of steps. A step that the earlier lists lack goes right after the one that it follows in its own."""
    keys: list[str] = []
    ids: dict[str, str] = {}
    for order in orders:
        at = 0
        for key, step_id in order.items():
            if key in ids:
                at = keys.index(key)
            else:
                keys.insert(at, key)
            ids[key], at = step_id, at + 1
    return {key: ids[key] for key in keys}
